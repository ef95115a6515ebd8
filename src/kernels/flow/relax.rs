//! One step of the solve that refines a flow.

use crate::kernels::prelude::*;

shader!("flow/relax");

impl Kernel for Relax {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(12)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance { lanes: Lanes::F32, relative: 1e-3 }
    }

    fn run(&self, Slices { system, flow, next }: Slices) {
        let grid = &self.grid;
        let system = array!(|k < 6| grid.plane(system, k));
        each_row!(grid.planes_mut(next, 2), grid.stride, |simd, y, out| {
            let (stiffness, flow) =
                (system[5].rows_around(y), array!(|axis < 2| grid.plane(flow, axis).rows_around(y)));
            for x in grid.vectors() {
                let [mut xx, xy, mut yy, mut bx, mut by, own] = array!(|k < 6| system[k].stored(simd, x, y));
                for (row, dx) in [(1, -1), (1, 1), (0, 0), (2, 0)] {
                    let pull = own.min(stiffness[row].at(simd, x, dx));
                    (xx, yy) = (xx + pull, yy + pull);
                    (bx, by) = (
                        pull.mul_add(flow[0][row].at(simd, x, dx), bx),
                        pull.mul_add(flow[1][row].at(simd, x, dx), by),
                    );
                }
                let scale = simd.float(1.0) / (xx * yy - xy * xy);
                for (out, mut solved) in out.iter_mut().zip([(yy * bx - xy * by) * scale, (xx * by - xy * bx) * scale])
                {
                    if self.momentum != 0.0 {
                        solved += (solved - simd.floats(out, x)) * self.momentum;
                    }
                    store(out, x, solved);
                }
            }
        });
    }
}
