//! TFI's interval search.

use super::scan::{first_spike, frames_below, last_spike, unpack_pair};
use crate::kernels::prelude::*;

shader!("spike/interval");

impl Kernel for Interval {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        self.grid.band_bytes(self.rows, 2 + self.count)
    }

    fn run(&self, Slices { words, pairs, rates }: Slices) {
        let Self { grid, ring, rows, .. } = self;
        each_row!(self.out.bands_mut(rates, grid, self.count, *rows), grid.stride, |simd, y, out| {
            let y = rows[0] as usize + y;
            let (words, pairs) = (ring.row(words, grid, 0, y), ring.unrolled(2).row(pairs, grid, 0, y));
            for (k, out) in out.iter_mut().enumerate() {
                let earlier = frames_below(self.first + k as i32 * self.step);
                for x in grid.vectors() {
                    let (word, [before, after]) = (simd.words(words, x), unpack_pair(simd.words(pairs, x)));
                    let interval = first_spike(word & !earlier, after) - last_spike(word & earlier, before);
                    store(out, x, simd.float(1.0) / interval.to_float::<Floats<_>>());
                }
            }
        });
    }
}
