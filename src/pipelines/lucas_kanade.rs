//! Pyramidal Lucas-Kanade for the dots, from one raw frame to the next, or to its reversal.

use super::dot_model::{DotModel, Interval};
use super::pyramid::Pyramid;
use crate::engine::{Buffer, Recorder};
use crate::kernels::Grid;
use crate::kernels::thermal::follow;
use crate::{Engine, Result};

const LEVELS: usize = 4;

pub struct LucasKanade {
    earlier: Pyramid,
    current: Pyramid,
    reversed: Pyramid,
}

impl LucasKanade {
    pub fn new(engine: &Engine, grid: Grid) -> Result<Self> {
        let pyramid = || Pyramid::of_at_most(LEVELS, engine, grid);
        Ok(Self { earlier: pyramid()?, current: pyramid()?, reversed: pyramid()? })
    }

    /// Where the next frame goes.
    pub fn frame(&self) -> &Buffer<f32> {
        self.current.base()
    }

    /// Where its reversal goes.
    pub fn reversed(&self) -> &Buffer<f32> {
        self.reversed.base()
    }

    /// Follows the dots into the next frame, which then becomes the earlier one.
    pub fn follow(&mut self, recorder: &mut Recorder, model: &DotModel, interval: Option<Interval>, is_reversed: bool) {
        self.current.build(recorder);
        if let Some(Interval { frames, is_gap }) = interval {
            if is_reversed {
                self.reversed.build(recorder);
            }
            let later = if is_reversed { &self.reversed } else { &self.current };
            // Across lost frames, the dots go further than the pyramid sees.
            let head_start = if is_gap { frames as f32 } else { 0.0 };
            let DotModel { grid: full, ref scene, ref blobs, ref dots, .. } = *model;
            for (level, ((grid, earlier), (_, later))) in
                self.earlier.levels.iter().zip(&later.levels).enumerate().rev()
            {
                let smallest = (level + 1 == self.earlier.levels.len()).into();
                let kernel = follow::Follow { full, grid: *grid, pitch: (1 << level) as f32, smallest, head_start };
                recorder.run(kernel, follow::Buffers { earlier, later, scene, blobs, dots });
            }
        }
        std::mem::swap(&mut self.earlier, &mut self.current);
    }
}
