//! Tone mapping.

use crate::kernels::prelude::*;

shader!("image/tone");

impl Kernel for Tone {
    fn threads(&self) -> [u32; 3] {
        [self.grid.width.div_ceil(4), self.grid.height, self.count]
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(self.count * self.display.channels) + self.display.bytes(self.count)
    }

    fn tolerance(&self) -> Tolerance {
        self.display.tolerance()
    }

    fn run(&self, Slices { planes, images }: Slices) {
        let Self { grid, display, .. } = self;
        let (images, channels) = (display.images_mut(images, self.first_image, self.count), display.channels as usize);
        each_row!(images, 4 * display.row, let encoder = display.encoder(grid), |simd, y, out| {
            for (k, out) in out.iter_mut().enumerate() {
                for (channel, row) in encoder.rows.iter_mut().enumerate().take(channels) {
                    let plane = grid.plane(planes, k * channels + channel);
                    for (x, rates) in grid.vectors().zip(row) {
                        rates.0 = plane.stored(simd, x, y).to_array();
                    }
                }
                encoder.encode(out);
            }
        });
    }
}
