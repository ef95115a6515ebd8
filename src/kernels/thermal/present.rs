//! The inputs of the `net` reversal.

use crate::kernels::prelude::*;

shader!("thermal/present");

impl Kernel for Present {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(5)
    }

    fn run(&self, Slices { frame, heatmap, planes }: Slices) {
        let (frame, heatmap) = (self.grid.plane(frame, 0), self.grid.plane(heatmap, 0));
        each_row!(self.grid.planes_mut(planes, 3), self.grid.stride, |simd, y, out| {
            for x in self.grid.vectors() {
                store(out[0], x, frame.stored(simd, x, y).mul_add(self.gain, self.offset).max(-LARGEST).min(LARGEST));
                store(out[1], x, heatmap.stored(simd, x, y));
            }
            out[2].fill(self.constant);
        });
    }
}
