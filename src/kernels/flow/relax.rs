//! One step of the solve that refines a flow.

use crate::kernels::grid::Row;
use crate::kernels::prelude::*;

shader!("flow/relax");

impl Kernel for Relax {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        self.grid.band_bytes(self.rows, 12)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance { lanes: Lanes::F32, relative: 1e-3 }
    }

    fn run(&self, Slices { system, flow, next }: Slices) {
        let Self { ref grid, rows, momentum, .. } = *self;
        let tied = [grid.plane(system, 5), grid.plane(flow, 0), grid.plane(flow, 1)];
        each_row!(grid.bands_mut(next, 2, rows), grid.stride, |simd, y, out| {
            let y = rows[0] as usize + y;
            let [above, middle, below] = array!(|dy < 3| array!(|k < 3| tied[k].row(y, dy as isize - 1)));
            let terms = array!(|k < 5| &system[k * grid.len() + y * grid.stride as usize..][..grid.stride as usize]);
            let [along, down] = &mut out[..] else { unreachable!("a flow has two planes") };
            for x in grid.vectors() {
                let ([mut xx, xy, mut yy, mut bx, mut by], own) =
                    (array!(|k < 5| simd.floats(terms[k], x)), tied[0].stored(simd, x, y));
                unrolled!(k in [0 1 2 3] {
                    let (rows, dx) = [(&middle, -1), (&middle, 1), (&above, 0), (&below, 0)][k];
                    let [stiffness, u, v] = Row::all_at(rows, simd, x, dx);
                    let pull = own.min(stiffness);
                    (xx, yy, bx, by) = (xx + pull, yy + pull, pull.mul_add(u, bx), pull.mul_add(v, by));
                });
                let scale = simd.float(1.0) / (xx * yy - xy * xy);
                let mut solved = [(yy * bx - xy * by) * scale, (xx * by - xy * bx) * scale];
                if momentum != 0.0 {
                    let before = [simd.floats(along, x), simd.floats(down, x)];
                    solved = array!(|axis < 2| solved[axis] + (solved[axis] - before[axis]) * momentum);
                }
                store(along, x, solved[0]);
                store(down, x, solved[1]);
            }
        });
    }
}
