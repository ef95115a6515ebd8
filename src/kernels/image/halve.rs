//! One step down a pyramid.

use crate::kernels::grid::Row;
use crate::kernels::prelude::*;

shader!("image/halve");

impl Kernel for Halve {
    fn threads(&self) -> [u32; 3] {
        [self.grid.stride, self.grid.height, self.count]
    }

    fn traffic(&self) -> usize {
        self.source.bytes(self.count) + self.grid.bytes(self.count)
    }

    fn run(&self, Slices { full, half }: Slices) {
        each_row!(self.out.slots_mut(half, self.count), self.grid.stride, |simd, y, out| {
            for (k, out) in out.iter_mut().enumerate() {
                let rows = array!(|dy < 4| self.ring.plane(full, &self.source, k).row(2 * y, dy as isize - 1));
                let mut before = column(simd, &rows, 0, -(LANES as isize));
                let mut own = column(simd, &rows, 0, 0);
                for x in self.grid.vectors() {
                    let [second, next] = array!(|k < 2| column(simd, &rows, 2 * x + LANES * (k + 1), 0));
                    let (even, odd) = own.deinterleave(second);
                    let mean =
                        (even + odd).mul_add(3.0, before.slide::<15>(odd) + even.slide::<1>(next)) * (1.0 / 64.0);
                    (before, own) = (second, next);
                    store(out, x, if self.root != 0 { mean.max(0.0).sqrt() } else { mean });
                }
            }
        });
    }
}

#[inline(always)]
fn column<S: Simd>(simd: S, rows: &[Row; 4], x: usize, dx: isize) -> Floats<S> {
    let [a, b, c, d] = Row::all_at(rows, simd, x, dx);
    (b + c).mul_add(3.0, a + d)
}
