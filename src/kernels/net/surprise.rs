//! What the spikes say against an estimate.

use crate::kernels::prelude::*;
use crate::kernels::spike::correct::corrected;
use crate::kernels::spike::scan::spikes_around;

shader!("net/surprise");

impl Kernel for Surprise {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        // Most intervals are short.
        self.grid.band_bytes(self.rows, 3 + self.count.min(6))
    }

    fn tolerance(&self) -> Tolerance {
        // A small difference of large numbers.
        Tolerance { lanes: Lanes::F32, relative: 1e-4 }
    }

    fn run(&self, Slices { words, pairs, corrections, mosaics, surprises }: Slices) {
        let Self { grid, words_ring, ring, rows, opening, .. } = self;
        let span = 2 * self.count as i32;
        each_row!(self.out.bands_mut(surprises, grid, 1, *rows), grid.stride, |simd, y, out| {
            let y = rows[0] as usize + y;
            let (words, pairs) = (words_ring.row(words, grid, 0, y), words_ring.unrolled(2).row(pairs, grid, 0, y));
            for x in grid.vectors() {
                let (word, pair) = (simd.words(words, x), simd.words(pairs, x));
                let mut sum = simd.float(0.0);
                for frame in [self.frame, (self.frame + 1).min(self.end - 1)] {
                    let [last, next] = spikes_around(word, pair, frame);
                    let mut rate = simd.float(1.0) / (next - last).to_float::<Floats<_>>();
                    if self.calibrated != 0 {
                        rate = corrected(rate, simd.words(corrections, y * grid.stride as usize + x));
                    }
                    let start = (last - *opening).max(0).min(span - 1);
                    let end = (next - *opening).max(start + 1).min(span);
                    let mut light = simd.float(0.0);
                    for k in start.reduce_min() / 2..(end.reduce_max() + 1) / 2 {
                        let overlap: Floats<_> = (end.min(2 * k + 2) - start.max(2 * k)).max(0).to_float();
                        light = overlap.mul_add(simd.floats(ring.row(mosaics, grid, k as usize, y), x), light);
                    }
                    sum += rate - light / (end - start).to_float::<Floats<_>>();
                }
                store(out[0], x, sum * 0.5);
            }
        });
    }
}
