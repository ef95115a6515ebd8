//! Explains each thermal frame as a fixed pattern and a Gaussian blob for each dot, all kept on the device.

use super::pyramid::halve;
use crate::engine::{Buffer, Recorder};
use crate::io::Samples;
use crate::kernels::thermal::{admit, agree, align, bandpass, clean, detect, fit, predict, report, rewind, splat};
use crate::kernels::{Blob, DOT_SLOTS, Dot, Grid, Scene};
use crate::thermal::Range;
use crate::{Engine, Result};

/// The scene's shift is sought this many pixels each way from its prediction, and twice as far after a gap.
const SEARCH: u32 = 64;
/// Frames over which the fixed pattern is a mean.
const PATTERN_MEMORY: u32 = 32;
/// Rounds of detection in a frame that may have many new dots, as a round finds one in 16x16 pixels.
const CROWDED_ROUNDS: u32 = 3;
/// Dots pile up in a frame of at most so many pixels, and more rounds cost little there.
const SMALL_FRAME: u32 = 160 * 128;
/// The dots that are fitted before a frame's new ones are found. They show the motion best, and change fastest. The
/// prediction serves for the old, which are wide and take most of the time.
const YOUNGEST: u32 = 64;

/// How a frame follows the one before.
#[derive(Clone, Copy)]
pub struct Interval {
    pub frames: u64,
    /// Whether frames were lost in it, so that the camera may have gone anywhere and recalibrated.
    pub is_gap: bool,
}

pub struct DotModel {
    pub grid: Grid,
    pub scene: Buffer<Scene>,
    pub blobs: Buffer<Blob>,
    pub dots: Buffer<Dot>,
    /// The frame less the pattern and the blobs.
    residual: Buffer<f32>,
    samples: Buffer<u32>,
    pattern: Buffer<f32>,
    half: Buffer<f32>,
    response: Buffer<f32>,
    scores: Buffer<f32>,
    tiles: Buffer<[f32; 4]>,
    /// Blobs that aren't the dots' own.
    others: Buffer<Blob>,
    patches: Buffer<f32>,
    /// Frames that the pattern has seen.
    learned: u32,
    last_gap: f32,
}

impl DotModel {
    pub fn new(engine: &Engine, recorder: &mut Recorder, grid: Grid) -> Result<Self> {
        let (half, slots) = (grid.shrunk(2), DOT_SLOTS as usize);
        let scene = engine.buffer(1)?;
        recorder.upload(&scene, &[Scene::default()]);
        Ok(Self {
            grid,
            scene,
            blobs: engine.buffer(slots)?,
            dots: engine.buffer(slots)?,
            residual: engine.buffer(grid.len())?,
            samples: engine.buffer(grid.len())?,
            pattern: engine.buffer(grid.len())?,
            half: engine.buffer(half.len())?,
            response: engine.buffer(half.len())?,
            scores: engine.buffer((4 * SEARCH * SEARCH) as usize)?,
            tiles: engine.buffer(detect::Detect::new(half).tiles() as usize)?,
            others: engine.buffer(slots)?,
            patches: engine.buffer(report::Report::PATCH_WORDS)?,
            learned: 0,
            last_gap: 1.0,
        })
    }

    /// Makes `frame` of a camera's samples.
    pub fn load(&mut self, recorder: &mut Recorder, stored: &Samples, range: Range, frame: &Buffer<f32>) {
        let Self { grid, ref samples, ref residual, ref pattern, .. } = *self;
        match stored {
            Samples::Counts(values) => recorder.upload(samples, values),
            Samples::Floats(values) => recorder.upload(samples, values),
        }
        let floats = matches!(stored, Samples::Floats(_)).into();
        let learning = if self.learned == 0 { 0.0 } else { 1.0 / self.learned as f32 };
        let kernel = clean::Clean { grid, ambient: range.ambient, gain: range.gain, floats, learning };
        recorder.run(kernel, clean::Buffers { samples, residual, scene: &self.scene, pattern, frame });
        self.learned = PATTERN_MEMORY.min(self.learned + 1);
    }

    /// Moves the known dots onto `frame`, and finds new ones: with the heatmap's blobs, where the laser aimed.
    pub fn advance(
        &mut self,
        recorder: &mut Recorder,
        frame: &Buffer<f32>,
        interval: Option<Interval>,
        aims: Option<&[Blob]>,
    ) {
        recorder.upload(&self.others, aims.unwrap_or_default());
        let aimed = aims.map_or(admit::UNLOGGED, |aims| aims.len() as u32);
        let is_gap = interval.is_none_or(|interval| interval.is_gap);
        let gap = interval.map_or(1.0, |interval| interval.frames as f32);
        let is_small = self.grid.width * self.grid.height <= SMALL_FRAME;
        let is_crowded = is_gap || is_small;
        let full = fit::Fit { grid: self.grid, gap, stage: fit::FULL, youngest: DOT_SLOTS };
        if interval.is_some() {
            let early = fit::Fit { youngest: if is_crowded { DOT_SLOTS } else { YOUNGEST }, ..full };
            self.carry(recorder, frame, fit::Fit { stage: fit::SENSE, ..early }, is_gap);
            // In a pile, a blob that is fitted now can swallow a new dot, and the errors then feed themselves.
            if is_gap || !is_small {
                self.fit(recorder, frame, fit::Fit { stage: fit::WARY, ..early }, splat::LIVE);
            }
        }
        for round in 0..if is_crowded { CROWDED_ROUNDS } else { 1 } {
            self.take_blobs_from(recorder, frame, if is_crowded { splat::LIVE } else { splat::REFITTED });
            self.find(recorder, frame, gap, aimed);
            // The first round leaves a residual that lacks only this frame's new dots.
            self.fit(recorder, frame, full, if round == 0 { splat::BORN } else { splat::LIVE });
        }
        if is_gap {
            // A camera that recalibrates comes back with another pattern.
            self.learned = self.learned.min(4);
        }
        self.last_gap = gap;
    }

    fn carry(&self, recorder: &mut Recorder, frame: &Buffer<f32>, sense: fit::Fit, is_gap: bool) {
        let Self { grid, ref scene, ref blobs, ref dots, ref response, ref scores, last_gap, .. } = *self;
        let (gap, side) = (sense.gap, if is_gap { 2 * SEARCH } else { SEARCH });
        self.respond(recorder, frame);
        let kernel = align::Align { grid, half: grid.shrunk(2), side, gap };
        recorder.run(kernel, align::Buffers { response, scene, blobs, dots, scores });
        recorder.run(predict::Predict { grid, side, gap, last_gap }, predict::Buffers { scores, scene, blobs, dots });
        // After a gap the view may have turned. Agreement then spreads from the dots that the shift alone fits.
        for _ in 0..if is_gap { 5 } else { 1 } {
            self.fit(recorder, frame, sense, splat::LIVE);
            recorder.run(agree::Agree { grid, gap }, agree::Buffers { scene, blobs, dots });
        }
    }

    fn respond(&self, recorder: &mut Recorder, plane: &Buffer<f32>) {
        let Self { half, response, .. } = self;
        halve(recorder, self.grid, plane, half);
        recorder.run(bandpass::Bandpass { grid: self.grid.shrunk(2) }, bandpass::Buffers { half, response });
    }

    fn take_blobs_from(&self, recorder: &mut Recorder, base: &Buffer<f32>, listed: u32) {
        let Self { grid, ref scene, ref blobs, ref dots, ref residual, .. } = *self;
        let kernel = splat::Splat { grid, listed, sign: -1.0, on_base: 1 };
        recorder.run(kernel, splat::Buffers { base, scene, blobs, dots, sum: residual });
    }

    fn fit(&self, recorder: &mut Recorder, frame: &Buffer<f32>, kernel: fit::Fit, listed: u32) {
        let Self { scene, blobs, dots, residual, .. } = self;
        self.take_blobs_from(recorder, frame, listed);
        recorder.run(kernel, fit::Buffers { frame, residual, scene, blobs, dots });
    }

    fn find(&self, recorder: &mut Recorder, frame: &Buffer<f32>, gap: f32, aimed: u32) {
        let Self { grid, ref scene, ref blobs, ref dots, ref residual, ref response, ref tiles, .. } = *self;
        let detect = detect::Detect::new(grid.shrunk(2));
        self.respond(recorder, residual);
        recorder.run(detect, detect::Buffers { response, tiles });
        let kernel = admit::Admit { grid, half: detect.grid, tiles: detect.tiles(), gap, aimed };
        let aims = &self.others;
        recorder.run(kernel, admit::Buffers { tiles, response, frame, residual, aims, scene, blobs, dots });
    }

    /// Draws at most `DOT_SLOTS` blobs on an empty plane.
    pub fn draw(&self, recorder: &mut Recorder, blobs: &[Blob], sum: &Buffer<f32>) {
        let Self { grid, ref scene, ref dots, ref others, ref residual, .. } = *self;
        recorder.upload(others, blobs);
        let kernel = splat::Splat { grid, listed: blobs.len() as u32, sign: 1.0, on_base: 0 };
        recorder.run(kernel, splat::Buffers { base: residual, scene, blobs: others, dots, sum });
    }

    /// The `model` reversal: `frame` without its new dots, and with the old ones as they were in the frame before.
    pub fn reverse(&self, recorder: &mut Recorder, frame: &Buffer<f32>, sum: &Buffer<f32>) {
        let Self { grid, ref scene, ref blobs, ref dots, ref others, ref residual, .. } = *self;
        self.take_blobs_from(recorder, frame, splat::LIVE);
        recorder.run(rewind::Rewind { slots: DOT_SLOTS }, rewind::Buffers { scene, blobs, dots, rewound: others });
        let kernel = splat::Splat { grid, listed: splat::LIVE, sign: 1.0, on_base: 1 };
        recorder.run(kernel, splat::Buffers { base: residual, scene, blobs: others, dots, sum });
    }

    /// With `followed`, the places are Lucas-Kanade's.
    pub fn report(&self, recorder: &mut Recorder, frame: &Buffer<f32>, followed: bool, entries: &Buffer<u32>) {
        let Self { grid, ref scene, ref blobs, ref dots, ref patches, .. } = *self;
        let kernel = report::Report { grid, followed: followed.into() };
        recorder.run(kernel, report::Buffers { frame, scene, blobs, dots, patches, entries });
    }
}
