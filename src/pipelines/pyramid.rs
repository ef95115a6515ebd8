//! An image at full size, half size, and so on.

use crate::engine::{Buffer, Recorder};
use crate::kernels::Grid;
use crate::kernels::image::halve;
use crate::{Engine, Result};

/// Goes down to about a patch or two.
pub struct Pyramid {
    pub levels: Vec<(Grid, Buffer<f32>)>,
}

impl Pyramid {
    pub fn new(engine: &Engine, grid: Grid) -> Result<Self> {
        Self::of_at_most(usize::MAX, engine, grid)
    }

    pub fn of_at_most(levels: usize, engine: &Engine, grid: Grid) -> Result<Self> {
        let halved = |grid: &Grid| (grid.width.min(grid.height) >= 20).then(|| grid.shrunk(2));
        let grids = std::iter::successors(Some(grid), halved).take(levels);
        Ok(Self { levels: grids.map(|grid| Ok((grid, engine.buffer(grid.len())?))).collect::<Result<_>>()? })
    }

    pub fn base(&self) -> &Buffer<f32> {
        &self.levels[0].1
    }

    /// Fills the smaller levels from the base.
    pub fn build(&self, recorder: &mut Recorder) {
        for [(source, full), (_, half)] in self.levels.array_windows() {
            halve(recorder, *source, full, half);
        }
    }
}

pub fn halve(recorder: &mut Recorder, source: Grid, full: &Buffer<f32>, half: &Buffer<f32>) {
    let grid = source.shrunk(2);
    let kernel = halve::Halve { grid, source, ring: source.ring(1), out: grid.ring(1), count: 1, root: 0 };
    recorder.run(kernel, halve::Buffers { full, half });
}
