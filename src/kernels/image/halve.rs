//! One step down a pyramid.

use crate::kernels::grid::Row;
use crate::kernels::prelude::*;

shader!("image/halve");

impl Kernel for Halve {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.source.bytes(1) + self.grid.bytes(1)
    }

    fn run(&self, Slices { full, half }: Slices) {
        let full = self.source.plane(full, 0);
        each_row!(self.grid.planes_mut(half, 1), self.grid.stride, |simd, y, out| {
            let rows = array!(|k < 4| full.row(2 * y, k as isize - 1));
            for x in self.grid.vectors() {
                let (a, b) = column(simd, &rows, 2 * x, -1).deinterleave(column(simd, &rows, 2 * x + LANES, -1));
                let (c, d) = column(simd, &rows, 2 * x, 1).deinterleave(column(simd, &rows, 2 * x + LANES, 1));
                store(out[0], x, (b + c).mul_add(3.0, a + d) * (1.0 / 64.0));
            }
        });
    }
}

#[inline(always)]
fn column<S: Simd>(simd: S, rows: &[Row; 4], x: usize, dx: isize) -> Floats<S> {
    let [a, b, c, d] = array!(|k < 4| rows[k].at(simd, x, dx));
    (b + c).mul_add(3.0, a + d)
}
