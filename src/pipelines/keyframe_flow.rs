//! The motion of each 4x4 tile at `fusion`'s keyframes, coarse to fine, from several exposures at once.

use super::fusion::Group;
use crate::engine::{Buffer, Recorder};
use crate::kernels::fusion::{measure, settle};
use crate::kernels::image::halve;
use crate::kernels::{Band, Grid};
use crate::{Engine, Result};

/// Views at 1/2, 1/4, 1/8 and 1/16 size.
const LEVELS: usize = 4;

/// Near exposures find fast motion, and far ones make it precise.
const NEAR: [i32; 3] = [0, 1, 1];
const FAR: [i32; 3] = [0, 2, 4];
const FURTHEST: [i32; 3] = [0, 3, 5];

struct Pass {
    level: usize,
    steps: [i32; 3],
    /// How many cells away other guesses come from.
    spread: i32,
}

const PASSES: [Pass; 6] = [
    Pass { level: 3, steps: NEAR, spread: -1 },
    Pass { level: 2, steps: NEAR, spread: 0 },
    Pass { level: 2, steps: FAR, spread: 2 },
    Pass { level: 1, steps: FAR, spread: 1 },
    Pass { level: 1, steps: FURTHEST, spread: 2 },
    Pass { level: 0, steps: FURTHEST, spread: 2 },
];

pub struct KeyframeFlow {
    grid: Grid,
    /// For each level, the square root of each exposure's brightness.
    views: Vec<(Grid, Band<f32>)>,
    evidence: Buffer<f32>,
    guesses: Buffer<f32>,
    /// For each keyframe, the planes v and u, in pixels of the half-size view, and two that `merge` fills.
    pub motions: Band<f32>,
}

impl KeyframeFlow {
    /// Keeps so many exposures and keyframes, and works on up to `group` keyframes at once.
    pub fn new(engine: &Engine, grid: Grid, exposures: u32, group: u32, keyframes: u32) -> Result<Self> {
        let views = (1..=LEVELS)
            .map(|level| grid.shrunk(1 << level))
            .map(|grid| Ok((grid, Band::whole(engine, grid, 1, exposures)?)));
        let cells = grid.shrunk(4);
        Ok(Self {
            grid,
            views: views.collect::<Result<_>>()?,
            evidence: engine.buffer((measure::PLANES * group) as usize * cells.len())?,
            guesses: engine.buffer(4 * group as usize * cells.len())?,
            motions: Band::whole(engine, cells, 6, keyframes)?,
        })
    }

    /// Takes the first `count` mosaics as exposures `first` and on.
    pub fn add_views(&self, recorder: &mut Recorder, mosaics: &Buffer<f32>, count: u32, first: i64) {
        let (mut source, mut from, mut full) = (self.grid, self.grid.ring(count), mosaics);
        for (level, (grid, band)) in self.views.iter().enumerate() {
            let halve = halve::Halve {
                grid: *grid,
                source,
                ring: from,
                out: band.from(first),
                count,
                root: (level == 0).into(),
            };
            recorder.run(halve, halve::Buffers { full, half: &band.buffer });
            (source, from, full) = (*grid, band.from(first), &band.buffer);
        }
    }

    pub fn estimate(&self, recorder: &mut Recorder, group: &Group) {
        let ((centre, available), count, evidence) = (group.centre_and_available(), group.count(), &self.evidence);
        let mut guessed_at = LEVELS - 1;
        for (index, &Pass { level, steps, spread }) in PASSES.iter().enumerate() {
            let ((grid, views), guesses) = (&self.views[level], self.views[guessed_at].0.shrunk(2));
            let (cells, last) = (grid.shrunk(2), index + 1 == PASSES.len());
            let measure = measure::Measure {
                grid: *grid,
                cells,
                guesses,
                ring: views.from(group.exposures.start),
                steps,
                count,
                centre,
                available,
                coarser: (guessed_at - level) as u32,
                spread,
                bends: (level < 2).into(),
            };
            recorder.run(measure, measure::Buffers { views: &views.buffer, guess: &self.guesses, evidence });
            let (out, motions) = match last {
                true => (self.motions.from(group.keyframes.start), &self.motions.buffer),
                false => (crate::kernels::Ring { plane: 4 * cells.plane, ..cells.ring(count) }, &self.guesses),
            };
            recorder.run(settle::Settle { cells, out, count }, settle::Buffers { evidence, motions });
            guessed_at = level;
        }
    }
}
