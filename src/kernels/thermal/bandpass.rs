//! The filter that finds dots.

use crate::kernels::grid::Row;
use crate::kernels::prelude::*;

shader!("thermal/bandpass");

impl Kernel for Bandpass {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(2)
    }

    fn run(&self, Slices { half, response }: Slices) {
        let half = self.grid.plane(half, 0);
        each_row!(self.grid.planes_mut(response, 1), self.grid.stride, |simd, y, out| {
            let own = half.row(y, 0);
            let [near, middle, far] = array!(|k < 3| [half.row(y, -1 - k as isize), half.row(y, 1 + k as isize)]);
            for x in self.grid.vectors() {
                let sides = own.at(simd, x, -1) + own.at(simd, x, 1) + pair(simd, &near, x, 0);
                let corners = pair(simd, &near, x, -1) + pair(simd, &near, x, 1);
                let ring = own.at(simd, x, -3) + own.at(simd, x, 3) + pair(simd, &far, x, 0);
                let ring = ring + pair(simd, &middle, x, -2) + pair(simd, &middle, x, 2);
                store(out[0], x, (sides - ring).mul_add(2.0, own.at(simd, x, 0).mul_add(4.0, corners)) * 0.0625);
            }
        });
    }
}

#[inline(always)]
fn pair<S: Simd>(simd: S, rows: &[Row; 2], x: usize, dx: isize) -> Floats<S> {
    let [above, below] = Row::all_at(rows, simd, x, dx);
    above + below
}
