//! Bayer interpolation.

use crate::kernels::bilinear_fill::BilinearFill;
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
        let Self { grid, display, .. } = self;
        let images = display.images_mut(images, self.first_image, self.count);
        each_row!(images, 4 * display.row, let encoder = display.encoder(grid), |simd, y, out| {
            for (k, out) in out.iter_mut().enumerate() {
                let rows = grid.plane(mosaic, k).rows_around(y);
                BilinearFill::from(simd, rows, 0, y, self.red).encode(simd, &mut encoder, out);
            }
        });
    }
}
