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
        each_row!(self.display.images_mut(images, self.first_image, self.count), 4 * self.display.row, |simd, y, out| {
            let Self { grid, display, .. } = *self;
            for (k, out) in out.iter_mut().enumerate() {
                for x in grid.vectors() {
                    if display.channels == 1 {
                        display.store_grey(out, x, grid.plane(planes, k).stored(simd, x, y));
                    } else {
                        display.store_colour(out, x, array!(|c < 3| grid.plane(planes, 3 * k + c).stored(simd, x, y)));
                    }
                }
            }
        });
    }
}
