//! The colours of a guided image.

use crate::kernels::image::bayer::bilinear_fill;
use crate::kernels::prelude::*;

shader!("spike/borrow");

impl Kernel for Borrow {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(10)
    }

    fn run(&self, Slices { sums, mosaic, planes }: Slices) {
        let grid = &self.grid;
        each_row!(grid.planes_mut(planes, 3), grid.stride, |simd, y, out| {
            let around = grid.plane(mosaic, 0).rows_around(y);
            for x in grid.vectors() {
                for (channel, fill) in bilinear_fill(simd, &around, x, y, self.red).into_iter().enumerate() {
                    let total = fill.mul_add(self.fill * FILL_WEIGHT, grid.plane(sums, channel).stored(simd, x, y));
                    store(out[channel], x, total / (grid.plane(sums, 3 + channel).stored(simd, x, y) + FILL_WEIGHT));
                }
            }
        });
    }
}
