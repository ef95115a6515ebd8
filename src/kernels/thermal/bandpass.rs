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
            let out = &mut *out[0];
            let rows = array!(|k < 7| half.row(y, k as isize - 3));
            let [mut before, mut own] = array!(|k < 2| columns(simd, &rows, LANES * k, -(LANES as isize)));
            for x in self.grid.vectors() {
                let next = columns(simd, &rows, x + LANES, 0);
                let near = before[1].slide::<15>(own[1]) + own[1].slide::<1>(next[1]);
                let middle = before[2].slide::<14>(own[2]) + own[2].slide::<2>(next[2]);
                let far = before[3].slide::<13>(own[3]) + own[3].slide::<3>(next[3]);
                store(out, x, (own[0] - middle - far).mul_add(2.0, near) * 0.0625);
                (before, own) = (own, next);
            }
        });
    }
}

/// What each column gives to the pixels that are 0, 1, 2 and 3 columns from it, less a sign and a factor.
#[inline(always)]
fn columns<S: Simd>(simd: S, rows: &[Row; 7], x: usize, dx: isize) -> [Floats<S>; 4] {
    let rows = Row::all_at(rows, simd, x, dx);
    let [near, middle, far] = array!(|k < 3| rows[2 - k] + rows[4 + k]);
    let tent = rows[3].mul_add(2.0, near);
    [tent - far, tent, middle, rows[3]]
}
