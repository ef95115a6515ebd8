//! The mean of consecutive planes.

use crate::kernels::prelude::*;

shader!("spike/mean");

impl Kernel for Mean {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        self.grid.band_bytes(self.rows, self.count + 1)
    }

    fn run(&self, Slices { rates, mean }: Slices) {
        let Self { grid, ring, rows, .. } = self;
        each_row!(grid.bands_mut(mean, 1, *rows), grid.stride, |simd, y, out| {
            for x in grid.vectors() {
                let mut total = simd.float(0.0);
                for k in 0..self.count as usize {
                    let row = ring.row(rates, grid, k, rows[0] as usize + y);
                    prefetch(row, x + row.len());
                    total += simd.floats(row, x);
                }
                store(out[0], x, total / self.count as f32);
            }
        });
    }
}
