//! Spike accumulation.

use super::scan::frames_below;
use crate::kernels::prelude::*;

shader!("spike/accumulate");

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
                out.fill(0.0);
                for word in start / 32..(end + 31) / 32 {
                    let inside = frames_below(end - 32 * word) & !frames_below(start - 32 * word);
                    let words = ring.row(words, grid, word as usize, rows[0] as usize + y);
                    for x in grid.vectors() {
                        let spikes: Ints<_> = (simd.words(words, x) & inside).count_ones().bitcast();
                        store(out, x, simd.floats(out, x) + spikes.to_float::<Floats<_>>());
                    }
                }
                for x in grid.vectors() {
                    store(out, x, simd.floats(out, x) / (end - start) as f32);
                }
            }
        });
    }
}
