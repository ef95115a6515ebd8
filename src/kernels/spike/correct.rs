//! A calibration's gain and dark current.

use crate::kernels::prelude::*;

shader!("spike/correct");

impl Kernel for Correct {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        self.grid.band_bytes(self.rows, 1 + 2 * self.count)
    }

    fn run(&self, Slices { corrections, rates }: Slices) {
        let Self { grid, rows, .. } = self;
        each_row!(self.ring.bands_mut(rates, grid, self.count, *rows), grid.stride, |simd, y, out| {
            let corrections = grid.ring(1).row(corrections, grid, 0, rows[0] as usize + y);
            for out in out.iter_mut() {
                for x in grid.vectors() {
                    store(out, x, corrected(simd.floats(out, x), simd.words(corrections, x)));
                }
            }
        });
    }
}

/// The word that `corrected` takes.
pub fn correction(gain: f32, dark: f32) -> u32 {
    (SCALE_ONE / gain).round() as u32 | ((DARK_ONE * dark).round() as u32) << 16
}

/// The scale and the dark rate.
#[inline(always)]
pub fn correction_line(correction: u32) -> [f32; 2] {
    [(correction & 0xffff) as f32 / SCALE_ONE, (correction >> 16) as f32 / DARK_ONE]
}

#[inline(always)]
pub fn corrected<S: Simd>(rate: Floats<S>, correction: Words<S>) -> Floats<S> {
    let [scale, dark]: [Floats<S>; 2] =
        array!(|k < 2| [correction & 0xffff, correction >> 16][k].bitcast::<Ints<S>>().to_float());
    (rate - dark * (1.0 / DARK_ONE)).max(0.0) * (scale * (1.0 / SCALE_ONE))
}
