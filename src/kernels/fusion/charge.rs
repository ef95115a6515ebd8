//! Exposures from spikes.

use crate::kernels::prelude::*;
use crate::kernels::spike::scan::{first_spike, frames_below, last_spike, unpack_pair};

shader!("fusion/charge");

impl Kernel for Charge {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        self.grid.band_bytes(self.rows, 3 + self.count)
    }

    fn run(&self, Slices { words, pairs, mosaics }: Slices) {
        let Self { grid, ring, rows, .. } = self;
        each_row!(grid.bands_mut(mosaics, self.count, *rows), grid.stride, let opening = vec![0.0; grid.stride as usize], |simd, y, out| {
            let y = rows[0] as usize + y;
            let (words, pairs) = (ring.row(words, grid, 0, y), array!(|k < 2| ring.unrolled(2).row(pairs, grid, k, y)));
            for k in 0..=out.len() {
                let frame = (self.first + 4 * k as i32).min(self.end);
                let per_frame = 1.0 / (frame - self.first - 4 * (k as i32 - 1)) as f32;
                for x in grid.vectors() {
                    let outside = array!(|k < 2| unpack_pair(simd.words(pairs[k], x)));
                    let charge = charge_at(simd.words(words, x), outside, frame);
                    if k > 0 {
                        store(out[k - 1], x, (charge - simd.floats(&opening, x)) * per_frame);
                    }
                    store(&mut opening, x, charge);
                }
            }
        });
    }
}

#[inline(always)]
fn charge_at<S: Simd>(word: Words<S>, [near, far]: [[Ints<S>; 2]; 2], frame: i32) -> Floats<S> {
    let simd = word.simd;
    let (earlier, later) = (word & frames_below(frame), word & !frames_below(frame));
    let (last, next) = (last_spike(earlier, near[0]), first_spike(later, near[1]));
    let without_last = earlier & !(Words::splat(simd, 1) << (last & 31).bitcast::<Words<S>>());
    let before = last_spike(without_last, earlier.simd_eq(0).select(far[0], near[0]));
    let after = first_spike(later & (later - 1), later.simd_eq(0).select(far[1], near[1]));

    let [a, b, c]: [Floats<S>; 3] = [(last - before).to_float(), (next - last).to_float(), (after - next).to_float()];
    let z = (simd.int(frame - 1) - last).to_float::<Floats<S>>() / b;
    let [opening, closing] = [lengthening(a, b), lengthening(b, c)];
    let [bend, sharpen] = array!(|k < 2| mix(opening[k], closing[k], z));
    let spikes: Floats<S> = earlier.count_ones().bitcast::<Ints<S>>().to_float();
    (z - z * z).mul_add(bend, sharpen + (spikes + z))
}

#[inline(always)]
fn lengthening<S: Simd>(from: Floats<S>, to: Floats<S>) -> [Floats<S>; 2] {
    let (change, both) = (to - from - (to - from).max(-JITTER).min(JITTER), from + to);
    [change * BEND / both, change * SHARPEN / (both + SOFTEN)]
}
