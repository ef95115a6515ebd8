//! `fusion`: exposures of four frames are merged along the motion at every eighth frame, and the frames between are
//! warped from those keyframes. `docs/methods.md` describes each step.
//!
//! Exposure j covers frames 4j to 4j + 3. Keyframe n is at frame 8n - 1, between exposures 2n - 1 and 2n.

use std::ops::Range;

use super::history::{Estimator, WORD};
use super::keyframe_flow::KeyframeFlow;
use super::{History, Pipeline, Target};
use crate::engine::{Buffer, Recorder};
use crate::frames::Run;
use crate::kernels::fusion::{charge, expose, hue, merge, refine, steady, tween};
use crate::kernels::{Band, PlaneRing};
use crate::{Cfa, Engine, Result};

const EXPOSURES_IN_WORD: i64 = WORD / 4;
const KEYFRAMES_IN_WORD: i64 = WORD / 8;
/// Exposures either side of a keyframe.
const SIDE: i64 = 6;
/// Words either side of its own that a long exposure covers.
const STEADY_WORDS: i64 = 4;
/// Only the three frames in the middle then blend two keyframes, which saves warps.
const FADE: f32 = 4.0;

/// Keyframes that are made together, and the exposures that they draw on.
pub struct Group {
    pub keyframes: Range<i64>,
    pub exposures: Range<i64>,
}

impl Group {
    pub fn count(&self) -> u32 {
        (self.keyframes.end - self.keyframes.start) as u32
    }

    /// The exposure just after the first keyframe, and the number of exposures, both counted from the first.
    pub fn centre_and_available(&self) -> (i32, i32) {
        ((2 * self.keyframes.start - self.exposures.start) as i32, (self.exposures.end - self.exposures.start) as i32)
    }
}

pub struct Fusion {
    target: Target,
    /// The most keyframes in a group.
    group: u32,
    mosaics: Buffer<f32>,
    hues: Buffer<f32>,
    exposures: PlaneRing<u32>,
    steady: Band<u32>,
    flow: KeyframeFlow,
    merged: Buffer<f32>,
    pub keyframes: Band<u32>,
    /// The exposure and the keyframe after the last that were made, and the word of the long exposure.
    exposed: i64,
    keyed: i64,
    steadied: Option<i64>,
}

impl Fusion {
    pub fn new(engine: &Engine, target: Target) -> Result<Self> {
        let (grid, planes) = (target.grid, target.cfa.channels());
        let fitting = engine.buffer_limit() / (4 * grid.len() * planes as usize);
        let (spanned, group) = (target.batch.div_ceil(8), target.batch.div_ceil(8).min(fitting.max(1) as u32));
        let depth = 2 * (group + SIDE as u32 - 1);
        Ok(Self {
            mosaics: engine.buffer(2 * group as usize * grid.len())?,
            hues: engine.buffer(2 * group as usize * grid.len())?,
            exposures: PlaneRing::new(engine, grid, depth, merge::MAX_SHIFT as u32 + 4)?,
            steady: Band::whole(engine, grid, 1, 1)?,
            flow: KeyframeFlow::new(engine, grid, depth, group, spanned + 1)?,
            merged: engine.buffer((group * planes) as usize * grid.len())?,
            keyframes: Band::whole(engine, grid, 1, spanned + 1)?,
            exposed: 0,
            keyed: 0,
            steadied: None,
            target,
            group,
        })
    }

    /// Demosaics the first `count` mosaics into some bands, from their plane `first` on.
    fn demosaic(&self, recorder: &mut Recorder, count: u32, bands: &[Band<u32>], first: i64) {
        let (Target { grid, cfa, .. }, Self { mosaics, hues, .. }) = (self.target, self);
        if cfa != Cfa::None {
            recorder.run(hue::Hue { grid, count }, hue::Buffers { mosaics, hues });
        }
        for band in bands {
            let (out, rows) = (band.from(first), band.stored_rows());
            let expose = expose::Expose { grid, out, rows, count, channels: cfa.channels(), red: cfa.red_site() };
            recorder.run(expose, expose::Buffers { sensed: mosaics, mosaic: hues, exposures: &band.buffer });
        }
    }

    fn expose(&mut self, recorder: &mut Recorder, history: &mut History, wanted: Range<i64>) {
        let (grid, end, mut first) = (self.target.grid, history.end, self.exposed.max(wanted.start));
        self.exposed = wanted.end;
        while first < wanted.end {
            let word = first / EXPOSURES_IN_WORD;
            let count = (wanted.end.min((word + 1) * EXPOSURES_IN_WORD) - first).min(2 * i64::from(self.group)) as u32;
            for (band, pairs) in history.searched(recorder, word) {
                let [first, end] = [4 * first, end].map(|frame| (frame - word * WORD).min(WORD) as i32);
                let charge = charge::Charge { grid, ring: band.from(word), rows: band.rows(), first, end, count };
                recorder.run(charge, charge::Buffers { words: &band.buffer, pairs, mosaics: &self.mosaics });
            }
            history.correction.apply_to_rates(recorder, &self.mosaics, grid.ring(count), [0, grid.height], count);
            self.demosaic(recorder, count, &self.exposures.bands, first);
            self.flow.add_views(recorder, &self.mosaics, count, first);
            first += i64::from(count);
        }
    }

    fn expose_steadily(&mut self, recorder: &mut Recorder, history: &History, word: i64) {
        if self.steadied.replace(word) == Some(word) {
            return;
        }
        let first = (word - STEADY_WORDS).max(0);
        let frames = (history.end.min((word + STEADY_WORDS + 1) * WORD) - first * WORD) as u32;
        let (grid, count) = (self.target.grid, frames.div_ceil(WORD as u32));
        for band in history.bands() {
            let steady = steady::Steady { grid, ring: band.from(first), rows: band.rows(), count, frames };
            recorder.run(steady, steady::Buffers { words: &band.buffer, mosaics: &self.mosaics });
        }
        history.correction.apply_to_rates(recorder, &self.mosaics, grid.ring(1), [0, grid.height], 1);
        self.demosaic(recorder, 1, std::slice::from_ref(&self.steady), 0);
    }

    fn make_keyframes(&mut self, recorder: &mut Recorder, history: &mut History, keyframes: Range<i64>) {
        // A last exposure that is cut short is used only if there is no other.
        let exposures =
            (2 * keyframes.start - SIDE).max(0)..(2 * (keyframes.end - 1) + SIDE).min((history.end / 4).max(1));
        let (first, group) = (keyframes.start, Group { keyframes, exposures });
        self.expose(recorder, history, group.exposures.clone());
        self.expose_steadily(recorder, history, word_of(first));
        self.flow.estimate(recorder, &group);

        let (Target { grid, cfa, .. }, (centre, available)) = (self.target, group.centre_and_available());
        let (cells, motion_ring, count, channels) =
            (grid.shrunk(4), self.flow.motions.from(first), group.count(), cfa.channels());
        let (motions, merged) = (&self.flow.motions.buffer, &self.merged);
        for band in &self.exposures.bands {
            let (ring, rows) = (band.from(group.exposures.start), band.rows());
            let merge = merge::Merge { grid, cells, ring, motion_ring, rows, count, centre, available, channels };
            recorder
                .run(merge, merge::Buffers { pictures: &band.buffer, motions, steady: &self.steady.buffer, merged });
        }
        let refine = refine::Refine { grid, cells, out: self.keyframes.from(first), motion_ring, count, channels };
        recorder.run(refine, refine::Buffers { merged, motions, keyframes: &self.keyframes.buffer });
    }

    pub fn motions(&self) -> &Band<f32> {
        &self.flow.motions
    }

    /// Makes those of a run's keyframes that are new, and gives their numbers.
    pub fn key(&mut self, recorder: &mut Recorder, history: &mut History, wanted: Range<i64>) -> Range<i64> {
        let (first, end) = (self.keyed.max(wanted.start), wanted.end);
        let mut next = first;
        while next < end {
            let last = (next..end)
                .take(self.group as usize)
                .take_while(|&other| word_of(other) == word_of(next))
                .last()
                .unwrap_or(next);
            self.make_keyframes(recorder, history, next..last + 1);
            next = last + 1;
        }
        self.keyed = end;
        first..end
    }

    /// One keyframe gives way to the next over `fade` frames.
    pub fn tween(&self, recorder: &mut Recorder, history: &mut History, run: Run, fade: f32, images: &Buffer<u32>) {
        let first_keyframe = keyframes_of(run).start;
        let (Target { grid, cfa, display, .. }, word) = (self.target, run.first / WORD);
        let (corrections, calibrated) = (history.correction.words.clone(), history.correction.is_calibrated.into());
        for (band, pairs) in history.searched(recorder, word) {
            let tween = tween::Tween {
                grid,
                cells: grid.shrunk(4),
                display,
                keyframe_ring: self.keyframes.from(first_keyframe),
                motion_ring: self.flow.motions.from(first_keyframe),
                word_ring: band.from(word),
                rows: band.rows(),
                first: (run.first % WORD) as i32,
                step: run.step as i32,
                count: run.count,
                red: cfa.red_site(),
                calibrated,
                fade,
            };
            let (keyframes, motions) = (&self.keyframes.buffer, &self.flow.motions.buffer);
            recorder.run(
                tween,
                tween::Buffers {
                    pictures: keyframes,
                    motions,
                    words: &band.buffer,
                    pairs,
                    corrections: &corrections,
                    images,
                },
            );
        }
    }
}

fn word_of(keyframe: i64) -> i64 {
    (keyframe - 1).max(0) / KEYFRAMES_IN_WORD
}

impl Pipeline for Fusion {
    fn reach(&self) -> i64 {
        // To the further keyframe, its last exposure, and the spikes around that.
        8 + 4 * SIDE + Estimator::Interval.reach()
    }

    fn words_in_use(&self) -> usize {
        // A run's own, and the next for its exposures. A sparse run needs the one before too.
        3
    }

    fn record(&mut self, recorder: &mut Recorder, history: &mut History, run: Run, images: &Buffer<u32>) -> Result<()> {
        self.key(recorder, history, keyframes_of(run));
        self.tween(recorder, history, run, FADE, images);
        Ok(())
    }
}

/// The keyframes that a run's images are warped from.
pub fn keyframes_of(run: Run) -> Range<i64> {
    run.first / 8..run.last() / 8 + 2
}
