//! The colours of a guided image.

use crate::kernels::bilinear_fill::BilinearFill;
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
            let mut fill = BilinearFill::from(simd, grid.plane(mosaic, 0).rows_around(y), 0, y, self.red);
            for x in grid.vectors() {
                for (channel, fill) in fill.at(simd, x).into_iter().enumerate() {
                    let total = fill.mul_add(self.fill * FILL_WEIGHT, grid.plane(sums, channel).stored(simd, x, y));
                    store(out[channel], x, total / (grid.plane(sums, 3 + channel).stored(simd, x, y) + FILL_WEIGHT));
                }
            }
        });
    }
}
