//! Flow-guided warping.

use crate::kernels::prelude::*;
use crate::kernels::sample::{Cell, is_inside, moved};

shader!("spike/follow");

impl Kernel for Follow {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        self.grid.band_bytes(self.rows, self.count + 2 + 4 * self.channels)
    }

    fn tolerance(&self) -> Tolerance {
        // A sample at the very edge of the image may fall either side of it.
        Tolerance { lanes: Lanes::F32, relative: 1e-3 }
    }

    fn run(&self, Slices { rates, flow, sums }: Slices) {
        let Self { grid, rows, .. } = self;
        let (channels, red) = (self.channels as usize, self.red as usize);
        let flow = [grid.plane(flow, 0), grid.plane(flow, 1)];
        each_row!(grid.bands_mut(sums, 2 * self.channels, *rows), grid.stride, |simd, y, out| {
            let y = rows[0] as usize + y;
            if self.fresh != 0 {
                out.iter_mut().for_each(|row| row.fill(0.0));
            }
            let mut located = [(Cell::at(grid, [simd.float(0.0); 2]), Mask::splat(simd, false)); PLANES_AT_ONCE];
            for first in (0..self.count as usize).step_by(PLANES_AT_ONCE) {
                let located = &mut located[..PLANES_AT_ONCE.min(self.count as usize - first)];
                for x in grid.vectors() {
                    let motion = [flow[0].stored(simd, x, y), flow[1].stored(simd, x, y)];
                    // Locating all first means that a mispredicted branch in sampling doesn't wait on the arithmetic.
                    for (k, located) in (first..).zip(&mut *located) {
                        let time = self.start + k as f32 * self.step;
                        let shift = [motion[0] * time, motion[1] * time];
                        let point = moved(simd, x, y, shift);
                        let counts = is_inside(grid, point) & shift[1].abs().simd_lt(MAX_SHIFT as f32 - 1.0);
                        *located = (Cell::at(grid, point), counts);
                    }
                    let mut sites = [[simd.float(0.0); 4]; 2];
                    for (k, (cell, counts)) in (first..).zip(&*located) {
                        add_by_site(&mut sites, cell, &self.ring.plane(rates, grid, k), *counts);
                    }
                    for (out, sites) in out.chunks_exact_mut(channels).zip(sites) {
                        let colours = [sites[red], sites[red ^ 1] + sites[red ^ 2], sites[red ^ 3]];
                        let added = if channels == 1 { [colours[0] + colours[1] + colours[2]; 3] } else { colours };
                        for (out, added) in out.iter_mut().zip(added) {
                            store(out, x, simd.floats(out, x) + added);
                        }
                    }
                }
            }
        });
    }
}

/// Few enough for the prefetcher to follow.
const PLANES_AT_ONCE: usize = 11;

#[inline(always)]
fn add_by_site<S: Simd>([totals, weights]: &mut [[Floats<S>; 4]; 2], cell: &Cell<S>, plane: &Plane, counts: Mask<S>) {
    let [zero, one] = array!(|k < 2| cell.corner[0].simd.float(k as f32));
    let odd = array!(|axis < 2| (cell.corner[axis] & 1).simd_eq(1));
    let samples = cell.pixels(plane, counts);
    let samples = array!(|site < 4| odd[0].select(samples[site ^ 1], samples[site]));
    let samples = array!(|site < 4| odd[1].select(samples[site ^ 2], samples[site]));
    let to_odd = array!(|axis < 2| odd[axis].select(one - cell.fraction[axis], cell.fraction[axis]));
    let along = [one - to_odd[0], to_odd[0]];
    let down = [counts.select(one - to_odd[1], zero), counts.select(to_odd[1], zero)];
    for site in 0..4 {
        let share = along[site % 2] * down[site / 2];
        totals[site] = share.mul_add(samples[site], totals[site]);
        weights[site] += share;
    }
}
