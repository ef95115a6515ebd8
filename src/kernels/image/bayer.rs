//! Bayer interpolation.

use crate::kernels::grid::Row;
use crate::kernels::prelude::*;

shader!("image/bayer");

impl Kernel for Bayer {
    fn threads(&self) -> [u32; 3] {
        [self.grid.width.div_ceil(4), self.grid.height, self.count]
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(self.count) + self.display.bytes(self.count)
    }

    fn tolerance(&self) -> Tolerance {
        self.display.tolerance()
    }

    fn run(&self, Slices { mosaic, images }: Slices) {
        each_row!(self.display.images_mut(images, self.first_image, self.count), 4 * self.display.row, |simd, y, out| {
            let Self { grid, display, red, .. } = *self;
            for (k, out) in out.iter_mut().enumerate() {
                let around = grid.plane(mosaic, k).rows_around(y);
                for x in grid.vectors() {
                    display.store_colour(out, x, bilinear_fill(simd, &around, x, y, red));
                }
            }
        });
    }
}

/// The twin of `shared/bilinear_fill.wgsl`.
#[inline(always)]
pub fn bilinear_fill<S: Simd>(simd: S, [above, row, below]: &[Row; 3], x: usize, y: usize, red: u32) -> [Floats<S>; 3] {
    let own = row.at(simd, x, 0);
    let along = (row.at(simd, x, -1) + row.at(simd, x, 1)) * 0.5;
    let across = (above.at(simd, x, 0) + below.at(simd, x, 0)) * 0.5;
    let corners = (above.at(simd, x, -1) + below.at(simd, x, -1) + above.at(simd, x, 1) + below.at(simd, x, 1)) * 0.25;

    let blue_row = (y ^ (red as usize >> 1)) & 1;
    let is_green = simd.parity(red as usize ^ blue_row ^ 1);
    let [near, green, far] =
        [is_green.select(along, own), is_green.select(own, (along + across) * 0.5), is_green.select(across, corners)];
    if blue_row == 1 { [far, green, near] } else { [near, green, far] }
}
