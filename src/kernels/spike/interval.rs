//! TFI's interval search.

use super::scan::rates_at;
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
            for (k, out) in (0..).zip(&mut out) {
                rates_at(simd, words, pairs, self.first + k * self.step, out);
            }
        });
    }
}
