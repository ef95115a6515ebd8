//! Motion from its evidence.

use super::measure::PLANES;
use crate::kernels::grid::Row;
use crate::kernels::prelude::*;

shader!("fusion/settle");

impl Kernel for Settle {
    fn threads(&self) -> [u32; 3] {
        [self.cells.stride, self.cells.height, self.count]
    }

    fn traffic(&self) -> usize {
        self.cells.bytes((PLANES + 4) * self.count)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance { lanes: Lanes::F32, relative: 1e-3 }
    }

    fn run(&self, Slices { evidence, motions }: Slices) {
        let cells = &self.cells;
        for (key, motions) in self.out.slots_mut(motions, self.count).into_iter().enumerate() {
            let planes = array!(|k < 11| cells.plane(evidence, key * PLANES as usize + k));
            each_row!(cells.planes_mut(motions, 4), cells.stride, |simd, y, out| {
                let rows = array!(|dy < 5| array!(|k < 11| planes[k].row(y, dy as isize - 2)));
                for x in cells.vectors() {
                    let own = array!(|axis < 2| rows[2][axis].at(simd, x, 0));
                    let (mut sums, mut total) = ([simd.float(0.0); 11], simd.float(0.0));
                    for (dy, rows) in (-2i32..).zip(&rows) {
                        for dx in -2..3i32 {
                            let near = Row::all_at(rows, simd, x, dx as isize);
                            let apart = array!(|axis < 2| (near[axis] - own[axis]) * (1.0 / KINSHIP));
                            let distance = apart[0].mul_add(apart[0], apart[1].mul_add(apart[1], 1.0));
                            let weight =
                                simd.float(1.0 / (1.0 + FALLOFF * (dx * dx + dy * dy) as f32)) / (distance * distance);
                            sums = array!(|k < 11| near[k].mul_add(weight, sums[k]));
                            total += weight;
                        }
                    }
                    let [vx, vy, ux, uy, xx, xy, yy, b @ ..] = array!(|k < 11| sums[k] / total);
                    let priors = [([vx, vy], STIFFNESS), ([ux * BEND_KEPT, uy * BEND_KEPT], BEND_STIFFNESS)];
                    for (part, (prior, stiffness)) in priors.into_iter().enumerate() {
                        let (xx, yy) = (xx + stiffness, yy + stiffness);
                        let [bx, by] = array!(|axis < 2| prior[axis].mul_add(stiffness, b[2 * part + axis]));
                        let determinant = xx * yy - xy * xy;
                        store(out[2 * part], x, (yy * bx - xy * by) / determinant);
                        store(out[2 * part + 1], x, (xx * by - xy * bx) / determinant);
                    }
                }
            });
        }
    }
}
