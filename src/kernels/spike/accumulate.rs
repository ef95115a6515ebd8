//! Spike accumulation.

use super::count::Windows;
use crate::kernels::prelude::*;

shader!("spike/accumulate");

impl Kernel for Accumulate {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        let frames = (self.count - 1) * self.step as u32 + self.window as u32;
        self.grid.band_bytes(self.rows, frames.div_ceil(32) + 1 + self.count)
    }

    fn run(&self, Slices { words, rates }: Slices) {
        let Self { grid, ring, rows, window, end, .. } = *self;
        let windows = Windows { words, grid, ring, window, end };
        each_row!(self.out.bands_mut(rates, &grid, self.count, rows), grid.stride, |simd, y, out| {
            for (k, out) in (0..).zip(&mut out) {
                windows.rates(simd, rows[0] as usize + y, self.first + k * self.step, out);
            }
        });
    }
}
