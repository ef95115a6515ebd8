//! From patch motions to a motion for each pixel.

use crate::kernels::prelude::*;
use crate::kernels::sample::{Cell, moved};

shader!("flow/densify");

impl Kernel for Densify {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(4) + self.tiles.bytes(2)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance { lanes: Lanes::F32, relative: 1e-3 }
    }

    fn run(&self, Slices { first, second, found, flow }: Slices) {
        let Self { grid, tiles, .. } = self;
        let (first, second) = (grid.plane(first, 0), grid.plane(second, 0));
        each_row!(grid.planes_mut(flow, 2), grid.stride, |simd, y, out| {
            let rows = array!(|dy < 2| array!(|axis < 2| tiles.plane(found, axis).row((y + 2) / 4, dy as isize - 1)));
            for x in grid.vectors() {
                let mut total = [simd.float(0.0); 3];
                for k in 0..4 {
                    let motion = array!(|axis < 2| {
                        let near = rows[k / 2][axis].at(simd, x / 4 + k % 2, -1);
                        Floats::from_fn(simd, |lane| near[(lane + 2) / 4])
                    });
                    let misfit = Cell::at(grid, moved(simd, x, y, motion)).blend(&second) - first.stored(simd, x, y);
                    let weight = simd.float(1.0) / misfit.abs().max(self.noise);
                    total =
                        [motion[0].mul_add(weight, total[0]), motion[1].mul_add(weight, total[1]), total[2] + weight];
                }
                store(out[0], x, total[0] / total[2]);
                store(out[1], x, total[1] / total[2]);
            }
        });
    }
}
