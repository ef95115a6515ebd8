//! A calibration on the device, for every method to apply.

use crate::engine::{Buffer, Recorder};
use crate::error::require;
use crate::kernels::spike::{correct, mend};
use crate::kernels::{Grid, Ring};
use crate::{Calibration, Cfa, Engine, Result, Size};

/// The most pixels of its colour that a stuck one looks along its row, each way.
const REACH: u32 = 16;

pub struct Correction {
    grid: Grid,
    /// For each pixel. Without a calibration, a buffer that nothing reads.
    pub words: Buffer<u32>,
    pub is_calibrated: bool,
    stuck: Buffer<[u32; 4]>,
    /// Each stuck pixel's index, in order.
    indices: Vec<u32>,
}

/// Each pixel's word, and each stuck pixel's index with those of the nearer and the further pixel that stand in for it.
fn tables(calibration: &Calibration, grid: Grid, cfa: Cfa) -> (Vec<u32>, Vec<[u32; 4]>) {
    let (gains, darks) = (grid.pad(calibration.gain()), grid.pad(calibration.dark()));
    let works = |index: &u32| gains[*index as usize] > 0.0;
    let distances = || (1..=REACH).map(move |k| if cfa == Cfa::None { k } else { 2 * k });
    let mut stuck = Vec::new();
    let word = |index: u32| {
        let (x, mut source) = (index % grid.stride, Some(index).filter(works));
        if source.is_none() && x < grid.width {
            let left = distances().filter(|&distance| distance <= x).map(|distance| index - distance).find(works);
            let right =
                distances().filter(|distance| x + distance < grid.width).map(|distance| index + distance).find(works);
            let sides = [left, right];
            source = sides.into_iter().flatten().min_by_key(|other| other.abs_diff(index));
            let further = sides.into_iter().flatten().find(|&other| Some(other) != source);
            stuck.extend(source.map(|nearer| [index, nearer, further.unwrap_or(nearer), 0]));
        }
        // A stuck pixel gets its neighbour's spikes, and so its neighbour's correction.
        let (gain, dark) = source.map_or((1.0, 0.0), |source| (gains[source as usize], darks[source as usize]));
        correct::correction(gain, dark)
    };
    ((0..grid.plane).map(word).collect(), stuck)
}

impl Correction {
    pub fn new(
        engine: &Engine,
        recorder: &mut Recorder,
        size: Size,
        cfa: Cfa,
        calibration: Option<&Calibration>,
    ) -> Result<Self> {
        let grid = Grid::new(size);
        if let Some(own) = calibration.map(Calibration::size) {
            require!(own == size, "the calibration is for {own}, and the recording is {size}; use this camera's");
        }
        let (words, stuck) = calibration.map(|calibration| tables(calibration, grid, cfa)).unwrap_or_default();
        let correction = Self {
            grid,
            words: engine.buffer(words.len())?,
            is_calibrated: calibration.is_some(),
            stuck: engine.buffer(stuck.len())?,
            indices: stuck.iter().map(|entry| entry[0]).collect(),
        };
        recorder.upload(&correction.words, &words);
        recorder.upload(&correction.stuck, &stuck);
        Ok(correction)
    }

    fn mend(
        &self,
        recorder: &mut Recorder,
        planes: &Buffer<u32>,
        ring: Ring,
        rows: [u32; 2],
        count: u32,
        averages: bool,
    ) {
        let entries = rows.map(|row| self.indices.partition_point(|&index| index < row * self.grid.stride) as u32);
        if entries[0] < entries[1] {
            recorder.run(
                mend::Mend { ring, entries, count, averages: averages.into() },
                mend::Buffers { stuck: &self.stuck, planes },
            );
        }
    }

    /// For a word of spikes that has just been packed.
    pub fn apply_to_word(&self, recorder: &mut Recorder, words: &Buffer<u32>, ring: Ring, rows: [u32; 2]) {
        self.mend(recorder, words, ring, rows, 1, false);
    }

    /// For rates that come from such words.
    pub fn apply_to_rates(&self, recorder: &mut Recorder, rates: &Buffer<f32>, ring: Ring, rows: [u32; 2], count: u32) {
        if self.is_calibrated {
            recorder.run(
                correct::Correct { grid: self.grid, ring, rows, count },
                correct::Buffers { corrections: &self.words, rates },
            );
            self.mend(recorder, &rates.cast(), ring, rows, count, true);
        }
    }
}
