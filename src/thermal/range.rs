//! What a few rows of a frame tell: its range of values, and whether it is garbled.

use crate::Size;
use crate::io::Samples;
use crate::statistics::median;

const ROWS: usize = 32;
const PAIRS: usize = 48;
/// The median difference of neighbours in a usual camera, in counts.
const USUAL_ROUGHNESS: f32 = 4.0;
/// A row that is this many times rougher than in the last frame holds something other than the picture.
const GARBLED: f32 = 12.0;

/// How samples become counts above ambient.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub ambient: f32,
    /// Counts in a unit of the samples.
    pub gain: f32,
}

#[derive(Clone, Copy)]
struct Row {
    level: f32,
    /// The median difference between neighbours.
    roughness: f32,
    is_blank: bool,
}

/// Medians along some rows, which no stuck pixel moves.
pub struct Glance {
    rows: Vec<Row>,
    /// In a narrower frame, one new dot can roughen whole rows.
    is_wide: bool,
}

impl Glance {
    pub fn at(samples: &Samples, size: Size) -> Self {
        let (width, height) = (size.width as usize, size.height as usize);
        let row = |k: usize| {
            let start = (2 * k + 1) * height / (2 * ROWS) * width;
            let at = |pair: usize, side: usize| samples.at(start + (pair * width / PAIRS + side).min(width - 1));
            let levels: [f32; PAIRS] = std::array::from_fn(|pair| at(pair, 0));
            let steps: [f32; PAIRS] = std::array::from_fn(|pair| (at(pair, 1) - levels[pair]).abs());
            let is_blank = levels.iter().all(|&level| level == 0.0);
            Row { level: median(levels) as f32, roughness: median(steps) as f32, is_blank }
        };
        Self { rows: (0..ROWS).map(row).collect(), is_wide: width >= PAIRS }
    }

    /// Floats come in any unit, so they are scaled to give the usual noise.
    pub fn range(&self, samples: &Samples) -> Range {
        let of_rows = |value: fn(&Row) -> f32| median(self.rows.iter().map(value)) as f32;
        let (ambient, roughness) = (of_rows(|row| row.level), of_rows(|row| row.roughness));
        let gain = match samples {
            Samples::Counts(_) => 1.0,
            Samples::Floats(_) if roughness.is_normal() => USUAL_ROUGHNESS / roughness,
            Samples::Floats(values) => {
                let farthest = values.iter().fold(1e-30, |most: f32, value| most.max((value - ambient).abs()));
                1000.0 / farthest
            }
        };
        Range { ambient, gain }
    }

    /// Whether some rows have turned to noise or to zeros, as when a transfer is torn.
    pub fn is_garbled(&self, last: &Self, range: Range) -> bool {
        let is_odd = |(row, last): &(&Row, &Row)| {
            let least = last.roughness + 1.0 / range.gain;
            row.roughness > GARBLED * least || row.is_blank && last.level.abs() > GARBLED * least
        };
        self.is_wide && self.rows.iter().zip(&last.rows).filter(is_odd).count() >= 2
    }
}
