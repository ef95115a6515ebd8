//! Pyramidal Lucas-Kanade for the dots, from one raw frame to the next, or to its reversal.

use super::dot_model::{DotModel, Interval};
use super::pyramid::Pyramid;
use crate::engine::Recorder;
use crate::kernels::Grid;
use crate::kernels::thermal::follow;
use crate::{Engine, Result};

pub struct LucasKanade {
    earlier: Pyramid,
}

impl LucasKanade {
    pub const LEVELS: usize = 4;

    pub fn new(engine: &Engine, grid: Grid) -> Result<Self> {
        Ok(Self { earlier: Pyramid::of_at_most(Self::LEVELS, engine, grid)? })
    }

    /// Follows the dots into the next frame, or its reversal. Only the pyramids' bases need be filled. It keeps the
    /// frame, and leaves another pyramid in its place.
    pub fn follow(
        &mut self,
        recorder: &mut Recorder,
        model: &DotModel,
        interval: Option<Interval>,
        frame: &mut Pyramid,
        reversed: Option<&Pyramid>,
    ) {
        frame.build(recorder);
        if let Some(Interval { frames, is_gap }) = interval {
            let later = reversed.inspect(|reversed| reversed.build(recorder)).unwrap_or(frame);
            // Across lost frames, the dots go further than the pyramid sees.
            let head_start = if is_gap { frames as f32 } else { 0.0 };
            let DotModel { grid: full, ref scene, ref blobs, ref dots, .. } = *model;
            for (level, ((grid, earlier), (_, later))) in
                self.earlier.levels.iter().zip(&later.levels).enumerate().rev()
            {
                let smallest = (level + 1 == self.earlier.levels.len()).into();
                // A smaller level need only bring the next one near.
                let converged = if level == 0 { 1e-4 } else { 0.1 };
                let kernel =
                    follow::Follow { full, grid: *grid, pitch: (1 << level) as f32, smallest, head_start, converged };
                recorder.run(kernel, follow::Buffers { earlier, later, scene, blobs, dots });
            }
        }
        std::mem::swap(&mut self.earlier, frame);
    }
}
