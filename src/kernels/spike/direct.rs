//! TFI or TFP straight into images.

use super::count::Windows;
use super::scan::rates_at;
use crate::kernels::bilinear_fill::BilinearFill;
use crate::kernels::prelude::*;
use crate::kernels::rolling::Rolling;

shader!("spike/direct");

impl Kernel for Direct {
    fn threads(&self) -> [u32; 3] {
        [self.grid.width.div_ceil(4), self.grid.height, self.count]
    }

    fn traffic(&self) -> usize {
        let frames = (self.count - 1) * self.step as u32 + self.window as u32;
        self.grid.bytes(frames.div_ceil(32).max(1) + 1) + self.display.bytes(self.count)
    }

    fn tolerance(&self) -> Tolerance {
        self.display.tolerance()
    }

    fn run(&self, Slices { words, pairs, images }: Slices) {
        let Self { grid, ring, display, window, end, count, .. } = *self;
        let (windows, is_grey) = (Windows { words, grid, ring, window, end }, display.channels == 1);
        each_row!(
            display.images_mut(images, self.first_image, count),
            4 * display.row,
            let encoder = display.encoder(&grid),
            let mosaics = vec![Rolling::new(grid); if is_grey { 0 } else { count as usize }],
            |simd, y, out| for (k, out) in out.iter_mut().enumerate() {
                let frame = self.first + k as i32 * self.step;
                if is_grey {
                    rates(simd, &windows, pairs, y, frame, bytemuck::cast_slice_mut(&mut encoder.rows[0]));
                    encoder.encode(out);
                } else {
                    let rows =
                        mosaics[k].rows_around(y, #[inline(always)] |y, row| rates(simd, &windows, pairs, y, frame, row));
                    BilinearFill::from(simd, rows, 0, y, self.red).encode(simd, &mut encoder, out);
                }
            }
        );
    }
}

#[inline(always)]
fn rates<S: Simd>(simd: S, windows: &Windows, pairs: &[u32], y: usize, frame: i32, out: &mut [f32]) {
    let Windows { words, grid, ring, window, .. } = windows;
    match window {
        0 => rates_at(simd, ring.row(words, grid, 0, y), &pairs[y * grid.stride as usize..], frame, out),
        _ => windows.rates(simd, y, frame, out),
    }
}
