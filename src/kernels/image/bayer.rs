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
                let mut fill = BilinearFill::from(simd, &grid.plane(mosaic, k), 0, y, self.red);
                let [red, green, blue] = &mut encoder.rows;
                for (index, ((red, green), blue)) in red.iter_mut().zip(green).zip(blue).enumerate() {
                    let colours = fill.at(simd, LANES * index);
                    [red.0, green.0, blue.0] = array!(|channel < 3| colours[channel].to_array());
                }
                encoder.encode(out);
            }
        });
    }
}
