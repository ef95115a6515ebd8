//! An image pulled back along a flow.

use crate::kernels::prelude::*;
use crate::kernels::sample::{Cell, moved};

shader!("flow/warp");

impl Kernel for Warp {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(4)
    }

    fn run(&self, Slices { second, flow, warped }: Slices) {
        let grid = &self.grid;
        let (second, flow) = (grid.plane(second, 0), [grid.plane(flow, 0), grid.plane(flow, 1)]);
        each_row!(grid.planes_mut(warped, 1), grid.stride, |simd, y, out| {
            for x in grid.vectors() {
                let point = moved(simd, x, y, [flow[0].stored(simd, x, y), flow[1].stored(simd, x, y)]);
                store(out[0], x, Cell::at(grid, point).blend(&second));
            }
        });
    }
}
