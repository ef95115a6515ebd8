//! Stuck pixels and the fixed pattern.

use crate::kernels::Scene;
use crate::kernels::grid::Row;
use crate::kernels::prelude::*;

shader!("thermal/clean");

impl Kernel for Clean {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(5)
    }

    fn run(&self, Slices { counts, residual, scene, pattern, frame }: Slices) {
        let Self { grid, learning } = *self;
        let (counts, residual) = (grid.plane(counts, 0), grid.plane(residual, 0));
        let (level, most) = (scene[0].level, if learning < 1.0 { MOST_CHANGE * scene[0].noise } else { f32::MAX });
        each_row!(grid.planes_mut(pattern, 1).chain(grid.planes_mut(frame, 1)), grid.stride, |simd, y, out| {
            let rows = counts.rows_around(y);
            for x in grid.vectors() {
                let [above, own, below] = Row::all_at(&rows, simd, x, 0);
                let (mut lowest, mut highest) = (above.min(below), above.max(below));
                let (mut low, mut high) = (highest, lowest);
                for side in [-1, 1] {
                    for other in Row::all_at(&rows, simd, x, side) {
                        (low, high) = (low.min(lowest.max(other)), high.max(highest.min(other)));
                        (lowest, highest) = (lowest.min(other), highest.max(other));
                    }
                }
                let middle = (low + high) * 0.5;
                let mended = (own - middle).abs().simd_gt((high - low).max(LEAST_RANGE) * STUCK).select(middle, own);
                let learned = match learning > 0.0 {
                    true => (residual.stored(simd, x, y) - level)
                        .max(-most)
                        .min(most)
                        .mul_add(learning, simd.floats(out[0], x) + level),
                    false => simd.float(0.0),
                };
                store(out[0], x, learned);
                store(out[1], x, mended - learned);
            }
        });
    }
}
