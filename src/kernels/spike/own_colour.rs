//! The mosaic of a guided image.

use crate::kernels::prelude::*;

shader!("spike/own_colour");

impl Kernel for OwnColour {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(2 * self.channels + 1)
    }

    fn run(&self, Slices { sums, mosaic }: Slices) {
        let (grid, channels) = (&self.grid, self.channels as usize);
        each_row!(grid.planes_mut(mosaic, 1), grid.stride, |simd, y, out| {
            let own =
                array!(|odd < 2| ((((odd + 2 * (y & 1)) as u32) ^ self.red).count_ones() as usize).min(channels - 1));
            for x in grid.vectors() {
                let [total, weight] = array!(|k < 2| {
                    let [even, odd] = array!(|odd < 2| grid.plane(sums, k * channels + own[odd]).stored(simd, x, y));
                    simd.parity(1).select(odd, even)
                });
                store(out[0], x, total / weight.max(1e-6));
            }
        });
    }
}
