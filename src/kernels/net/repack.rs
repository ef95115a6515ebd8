//! Planes as a keyframe.

use crate::kernels::fusion::tile::{pack, tolerance};
use crate::kernels::prelude::*;

shader!("net/repack");

impl Kernel for Repack {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(4)
    }

    fn tolerance(&self) -> Tolerance {
        tolerance(self.channels)
    }

    fn run(&self, Slices { planes, keyframes }: Slices) {
        each_row!(self.out.slots_mut(keyframes, 1), self.grid.stride, |simd, y, out| {
            for x in self.grid.vectors() {
                store(out[0], x, pack(array!(|k < 3| self.grid.plane(planes, k).stored(simd, x, y)), self.channels));
            }
        });
    }
}
