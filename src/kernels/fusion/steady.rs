//! A long exposure.

use crate::kernels::prelude::*;
use crate::kernels::spike::scan::{first_spike, last_spike};

shader!("fusion/steady");

impl Kernel for Steady {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        self.grid.band_bytes(self.rows, self.count + 1)
    }

    fn run(&self, Slices { words, mosaics }: Slices) {
        let Self { grid, ring, rows, .. } = self;
        each_row!(grid.bands_mut(mosaics, 1, *rows), grid.stride, |simd, y, out| {
            for x in grid.vectors() {
                let (mut spikes, mut first, mut last) = (Words::splat(simd, 0), simd.int(NEVER), simd.int(-NEVER));
                for k in 0..self.count as i32 {
                    let row = ring.row(words, grid, k as usize, rows[0] as usize + y);
                    prefetch(row, x + 4 * LANES);
                    let word = simd.words(row, x);
                    spikes += word.count_ones();
                    first = first.min(first_spike(word, simd.int(NEVER)) + 32 * k);
                    last = last.max(last_spike(word, simd.int(-2 * NEVER)) + 32 * k);
                }
                let [spikes, span]: [Floats<_>; 2] = [spikes.to_float(), (last - first).to_float()];
                store(out[0], x, spikes.simd_ge(2.0).select((spikes - 1.0) / span, spikes / self.frames as f32));
            }
        });
    }
}
