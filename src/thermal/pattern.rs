//! Timed volts for the user's own DAQ to play.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::Galvo;
use super::calibrate::MOST_GRID_DOTS;
use crate::error::require;
use crate::io::{LogUnit, ProjectionLog};
use crate::{Result, Size};

/// A longer log would be too large to read back.
const MOST_DOTS: u64 = 5_000_000;
/// In pixels. A dot's 15x15 patch stays inside the frame.
const MARGIN: f32 = 8.0;
/// The R2 sequence. Steps by the plastic number's inverse powers fill a square as the golden ratio's fill a line.
pub const EVEN_STEPS: [f64; 2] = [0.754_877_666_246_692_7, 0.569_840_290_998_053_2];

/// Dot i starts at i / `per_frame`, and lasts until the next one does.
fn timed(volts: Vec<[f64; 2]>, per_frame: u32) -> ProjectionLog {
    let times = (0u32..).map(|index| f64::from(index) / f64::from(per_frame));
    ProjectionLog::new(LogUnit::Volts, times.zip(volts).collect())
}

impl Galvo {
    /// Dots to track, with equal dwell, in view and inside the calibrated range. Any run of them is spread evenly, so
    /// each keeps away from the recent ones.
    #[doc(hidden)]
    pub fn pattern(&self, frames: u32, per_frame: u32) -> Result<ProjectionLog> {
        let count = u64::from(frames) * u64::from(per_frame);
        require!((1..=MOST_DOTS).contains(&count), "a pattern can't have {count} dots; ask for 1 to {MOST_DOTS}");
        let [low, high] = self.range();
        let spread = (0..100 * count + 1000).map(|index| {
            // The inset keeps the file's rounding from leaving the range.
            let share = |axis: usize| 0.001 + 0.998 * (0.5 + index as f64 * EVEN_STEPS[axis]).fract();
            [0, 1].map(|axis| low[axis] + (high[axis] - low[axis]) * share(axis))
        });
        let volts: Vec<_> = spread.filter(|&volts| self.is_in_view(volts, MARGIN)).take(count as usize).collect();
        require!(volts.len() as u64 == count, "hardly any of the galvo's range is in view; calibrate it again");
        Ok(timed(volts, per_frame))
    }

    /// Dots to calibrate with, from the lowest vx and vy of `range` to the highest. Each is nudged off its place in
    /// the grid, so that a single picture of any large part shows which is which.
    #[doc(hidden)]
    pub fn calibration_grid(dots: Size, range: [[f64; 2]; 2], per_frame: u32) -> Result<ProjectionLog> {
        let (sides, [low, high]) = ([dots.width, dots.height], range);
        require!(
            sides.iter().all(|&side| side >= 4) && dots.pixels() <= MOST_GRID_DOTS,
            "a grid of {dots} can't be used; it takes 4 or more dots each way, and at most {MOST_GRID_DOTS} in all"
        );
        require!((0..2).all(|axis| low[axis] < high[axis]), "the range of volts is empty; give the lower end first");
        require!(per_frame > 0, "a frame can't have 0 dots; ask for 1 or more");
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        let cells = (0..dots.height).flat_map(|y| (0..dots.width).map(move |x| [x, y]));
        let nudged = cells.map(|cell| {
            [0, 1].map(|axis| {
                let share = (f64::from(cell[axis]) + random.random_range(-0.3..0.3)) / f64::from(sides[axis] - 1);
                (low[axis] + (high[axis] - low[axis]) * share).clamp(low[axis], high[axis])
            })
        });
        let mut volts: Vec<_> = nudged.collect();
        volts.shuffle(&mut random);
        Ok(timed(volts, per_frame))
    }
}
