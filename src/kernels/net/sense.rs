//! An image as a mosaic.

use crate::kernels::prelude::*;

shader!("net/sense");

impl Kernel for Sense {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(1 + self.channels)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::EXACT
    }

    fn run(&self, Slices { image, mosaics }: Slices) {
        let [width, pitch, channels, red] = [self.grid.width, self.row, self.channels, self.red].map(|n| n as usize);
        each_row!(self.out.slots_mut(mosaics, 1), self.grid.stride, |_, y, out| {
            let own = [0, 1].map(|x| ((x + 2 * (y & 1)) ^ red).div_ceil(2).min(channels - 1));
            let row = &image[y * pitch..][..width * channels];
            for (x, seen) in out[0].iter_mut().enumerate() {
                *seen = row[x.min(width - 1) * channels + own[x & 1]];
            }
        });
    }
}
