//! Spike accumulation.

use super::scan::frames_below;
use crate::kernels::prelude::*;

shader!("spike/accumulate");

/// The default window then takes one pass.
const WORDS_AT_ONCE: usize = 3;

impl Kernel for Accumulate {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        let frames = (self.count - 1) * self.step as u32 + self.window as u32;
        self.grid.band_bytes(self.rows, frames.div_ceil(32) + 1 + self.count)
    }

    fn run(&self, Slices { words, rates }: Slices) {
        let Self { grid, ring, rows, .. } = self;
        each_row!(self.out.bands_mut(rates, grid, self.count, *rows), grid.stride, |simd, y, out| {
            for (k, out) in out.iter_mut().enumerate() {
                let opening = self.first + k as i32 * self.step - self.window / 2;
                let (start, end) = (opening.max(0), (opening + self.window).min(self.end));
                let (first, last) = (start / 32, (end - 1) / 32);
                for word in (first..=last).step_by(WORDS_AT_ONCE) {
                    let parts = array!(|k < WORDS_AT_ONCE| {
                        let word = word + k as i32;
                        let inside = frames_below(end - 32 * word) & !frames_below(start - 32 * word);
                        (ring.row(words, grid, word.min(last) as usize, rows[0] as usize + y), inside)
                    });
                    for x in grid.vectors() {
                        let [a, b, c] =
                            array!(|k < WORDS_AT_ONCE| (simd.words(parts[k].0, x) & parts[k].1).count_ones());
                        let mut sum: Floats<_> = (a + b + c).bitcast::<Ints<_>>().to_float();
                        if word > first {
                            sum += simd.floats(out, x);
                        }
                        store(
                            out,
                            x,
                            if word + WORDS_AT_ONCE as i32 > last { sum / (end - start) as f32 } else { sum },
                        );
                    }
                }
            }
        });
    }
}
