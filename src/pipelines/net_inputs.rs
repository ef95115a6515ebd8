//! The inputs of `net`: what the spikes say against a keyframe of `fusion`.
//!
//! A second `fusion` runs ahead, and estimates every second frame. Estimate k and surprise k stand for frames 2k and
//! 2k + 1.

use std::ops::Range;

use super::correction::Correction;
use super::fusion::Fusion;
use super::history::WORD;
use super::{History, Pipeline, Target};
use crate::engine::{Buffer, Recorder};
use crate::error::{bad_input, require};
use crate::frames::Run;
use crate::io::Recording;
use crate::kernels::net::{describe, sense, surprise};
use crate::kernels::{Band, Grid};
use crate::{Cfa, Encoding, Engine, ImageLayout, Result, Size};

/// Surprises either side of a keyframe, and estimates either side of a surprise.
const SURPRISES: i64 = 16;
const ESTIMATES: i64 = 15;

/// Makes the network's inputs.
pub(super) struct Describer {
    /// Of single images of rates.
    target: Target,
    ahead: Fusion,
    image: Buffer<f32>,
    estimates: Band<f32>,
    surprises: Band<f32>,
    pub features: Buffer<f32>,
    pub bases: Buffer<f32>,
    /// The estimate and the surprise after the last that were made.
    estimated: i64,
    surprised: i64,
}

/// Those within `reach` of pair `middle`, in a recording of so many frames.
fn pairs_around(middle: i64, reach: i64, frames: i64) -> Range<i64> {
    (middle - reach).max(0)..(middle + reach).min((frames + 1) / 2)
}

impl Describer {
    /// How many frames further from a keyframe it reads than `fusion` does.
    pub const REACH: i64 = 8 + 2 * (SURPRISES + ESTIMATES + 1);

    pub fn new(engine: &Engine, grid: Grid, cfa: Cfa) -> Result<Self> {
        let layout = ImageLayout::new(Size { width: grid.width, height: grid.height }, cfa.channels(), Encoding::Rates);
        let target = Target { grid, cfa, display: layout.display(Encoding::Rates)?, batch: 1 };
        Ok(Self {
            target,
            surprises: Band::whole(engine, grid, 1, 2 * SURPRISES as u32)?,
            estimates: Band::whole(engine, grid, 1, 2 * ESTIMATES as u32)?,
            ahead: Fusion::new(engine, target)?,
            image: engine.buffer(layout.image_pitch() / 4)?,
            features: engine.buffer(describe::FEATURES as usize * grid.len())?,
            bases: engine.buffer(4 * grid.len())?,
            estimated: 0,
            surprised: 0,
        })
    }

    fn estimate(&mut self, recorder: &mut Recorder, history: &mut History, wanted: Range<i64>) -> Result<()> {
        let Target { grid, cfa, display, .. } = self.target;
        for pair in self.estimated.max(wanted.start)..wanted.end {
            let frame = (2 * pair + 1).min(history.end - 1);
            self.ahead.record(recorder, history, Run::of(frame..frame + 1), &self.image.cast())?;
            let out = self.estimates.from(pair);
            let kernel = sense::Sense { grid, out, row: display.row, channels: cfa.channels(), red: cfa.red_site() };
            recorder.run(kernel, sense::Buffers { image: &self.image, mosaics: &self.estimates.buffer });
        }
        self.estimated = wanted.end;
        Ok(())
    }

    fn surprise(&mut self, recorder: &mut Recorder, history: &mut History, pair: i64) -> Result<()> {
        let (estimates, word) = (pairs_around(pair, ESTIMATES, history.end), 2 * pair / WORD);
        self.estimate(recorder, history, estimates.clone())?;
        let [frame, end, opening] =
            [2 * pair, history.end, 2 * estimates.start].map(|frame| (frame - word * WORD) as i32);
        let (corrections, calibrated) = (&history.correction.words.clone(), history.correction.is_calibrated.into());
        for (band, pairs) in history.searched(recorder, word) {
            let kernel = surprise::Surprise {
                grid: self.target.grid,
                words_ring: band.from(word),
                ring: self.estimates.from(estimates.start),
                out: self.surprises.from(pair),
                rows: band.rows(),
                frame,
                end,
                opening,
                count: (estimates.end - estimates.start) as u32,
                calibrated,
            };
            let (words, mosaics, surprises) = (&band.buffer, &self.estimates.buffer, &self.surprises.buffer);
            recorder.run(kernel, surprise::Buffers { words, pairs, corrections, mosaics, surprises });
        }
        Ok(())
    }

    /// For a keyframe that `fusion` holds. Keyframes come in order.
    pub fn describe(
        &mut self,
        recorder: &mut Recorder,
        history: &mut History,
        fusion: &Fusion,
        key: i64,
    ) -> Result<()> {
        let (Target { grid, cfa, .. }, wanted) = (self.target, pairs_around(4 * key, SURPRISES, history.end));
        for pair in self.surprised.max(wanted.start)..wanted.end {
            self.surprise(recorder, history, pair)?;
        }
        self.surprised = wanted.end;
        let kernel = describe::Describe {
            grid,
            cells: grid.shrunk(4),
            keyframe_ring: fusion.keyframes.from(key),
            motion_ring: fusion.motions().from(key),
            ring: self.surprises.from(wanted.start),
            opening: (2 * wanted.start - (8 * key - 1)) as i32,
            count: (wanted.end - wanted.start) as u32,
            channels: cfa.channels(),
            red: cfa.red_site(),
        };
        let (keyframes, motions, surprises) =
            (&fusion.keyframes.buffer, &fusion.motions().buffer, &self.surprises.buffer);
        let Self { features, bases, .. } = self;
        recorder.run(kernel, describe::Buffers { keyframes, motions, surprises, features, bases });
        Ok(())
    }
}

/// What `net` has to go on at a keyframe. Planes go row after row, from the top.
#[derive(Clone, Debug, PartialEq)]
pub struct NetInputs {
    /// The network's input planes.
    pub features: Vec<f32>,
    /// The red, green and blue planes that its output is added to, and a fourth that its output is multiplied by.
    pub bases: Vec<f32>,
}

/// The inputs of `net` at some keyframes of a recording that fits in memory. Keyframe n shows frame 8n - 1.
pub fn net_inputs(engine: &Engine, recording: &mut Recording, keyframes: &[u32]) -> Result<Vec<NetInputs>> {
    let (layout, cfa) = (recording.layout(), recording.cfa()?);
    let length = recording.length().ok_or_else(|| bad_input!("a pipe has no length; give a file"))? as i64;
    let keyframes: Vec<i64> = keyframes.iter().map(|&key| key.into()).collect();
    let are_possible = keyframes.is_sorted_by(|a, b| a < b) && keyframes.iter().all(|key| 8 * key < length + 8);
    require!(length > 0 && are_possible, "keyframes must rise, and lie within the recording");
    let (grid, mut recorder) = (Grid::new(layout.size), Recorder::new(engine)?);
    let correction = Correction::new(engine, &mut recorder, layout.size, cfa, None)?;
    let mut history = History::new(engine, layout, length / 2, 7, correction)?;
    while history.read(&mut recorder, recording)? {}
    let mut describer = Describer::new(engine, grid, cfa)?;
    let mut fusion = Fusion::new(engine, describer.target)?;
    let inputs = |key| {
        fusion.key(&mut recorder, &mut history, key..key + 1);
        describer.describe(&mut recorder, &mut history, &fusion, key)?;
        let [features, bases] = [&describer.features, &describer.bases].map(|planes| recorder.download(planes));
        Ok(NetInputs { features: grid.unpad(&features?), bases: grid.unpad(&bases?) })
    };
    keyframes.into_iter().map(inputs).collect()
}
