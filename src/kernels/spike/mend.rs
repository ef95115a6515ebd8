//! A calibration's stuck pixels.

use crate::kernels::prelude::*;

shader!("spike/mend");

impl Kernel for Mend {
    fn threads(&self) -> [u32; 3] {
        [self.entries[1] - self.entries[0], 1, 1]
    }

    fn traffic(&self) -> usize {
        (self.entries[1] - self.entries[0]) as usize * (16 + 12 * self.count as usize)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::EXACT
    }

    fn run(&self, Slices { stuck, planes }: Slices) {
        for plane in self.ring.slots_mut(planes, self.count) {
            for &[own, nearer, further, _] in &stuck[self.entries[0] as usize..self.entries[1] as usize] {
                let [nearer, further] = [nearer, further].map(|index| plane[(index - self.ring.skipped) as usize]);
                let mean = 0.5 * (f32::from_bits(nearer) + f32::from_bits(further));
                plane[(own - self.ring.skipped) as usize] = if self.averages != 0 { mean.to_bits() } else { nearer };
            }
        }
    }
}
