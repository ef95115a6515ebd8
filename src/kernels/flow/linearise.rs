//! The equations that refine a flow.

use crate::kernels::grid::Row;
use crate::kernels::prelude::*;
use crate::kernels::sample::{is_inside, moved};

shader!("flow/linearise");

impl Kernel for Linearise {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(10)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance { lanes: Lanes::F32, relative: 1e-3 }
    }

    fn run(&self, Slices { first, warped, flow, system }: Slices) {
        let grid = &self.grid;
        each_row!(grid.planes_mut(system, 6), grid.stride, |simd, y, out| {
            let images = array!(|k < 6| grid.plane([first, warped][k / 3], 0).row(y, k as isize % 3 - 1));
            let flow = array!(|axis < 2| grid.plane(flow, axis).rows_around(y));
            for x in grid.vectors() {
                let near = array!(|column < 3| Row::all_at(&images, simd, x, column as isize - 1));
                let mean = array!(|row < 3| array!(|column < 3| (near[column][3 + row] + near[column][row]) * 0.5));
                let change = array!(|row < 3| array!(|column < 3| near[column][3 + row] - near[column][row]));
                let dxy = (mean[2][2] - mean[2][0] - mean[0][2] + mean[0][0]) * 0.25;
                let along_x = [(mean[1][2] - mean[1][0]) * 0.5, mean[1][2] + mean[1][0] - mean[1][1] * 2.0, dxy];
                let along_y = [(mean[2][1] - mean[0][1]) * 0.5, dxy, mean[2][1] + mean[0][1] - mean[1][1] * 2.0];
                let residual = [change[1][1], (change[1][2] - change[1][0]) * 0.5, (change[2][1] - change[0][1]) * 0.5];

                let size = array!(|k < 3| along_x[k] * along_x[k] + along_y[k] * along_y[k] + self.noise * self.noise);
                let scale = array!(|k < 3| simd.float(1.0) / size[k]);
                let error = array!(|k < 3| residual[k] * residual[k] * scale[k]);
                let motion = array!(|axis < 2| flow[axis][1].at(simd, x, 0));
                let counts = is_inside(grid, moved(simd, x, y, motion)).select(simd.float(1.0), simd.float(0.0));
                let robust = [
                    counts / (error[0] + DATA_FLOOR).sqrt(),
                    counts * SLOPE_WEIGHT / (error[1] + error[2] + DATA_FLOOR).sqrt(),
                ];
                let goal = array!(|k < 3| along_x[k] * motion[0] + along_y[k] * motion[1] - residual[k]);
                let weight = array!(|k < 3| scale[k] * robust[k.min(1)]);
                store(out[0], x, weighted_dot(weight, along_x, along_x));
                store(out[1], x, weighted_dot(weight, along_x, along_y));
                store(out[2], x, weighted_dot(weight, along_y, along_y));
                store(out[3], x, weighted_dot(weight, along_x, goal));
                store(out[4], x, weighted_dot(weight, along_y, goal));

                let [along, down] = array!(|axis < 2| {
                    let [above, row, below] = &flow[axis];
                    let (dx, dy) =
                        (row.at(simd, x, 1) - row.at(simd, x, -1), below.at(simd, x, 0) - above.at(simd, x, 0));
                    dx * dx + dy * dy
                });
                store(out[5], x, simd.float(self.smoothness) / (along + down).mul_add(0.25, FLOW_FLOOR).sqrt());
            }
        });
    }
}

#[inline(always)]
fn weighted_dot<S: Simd>(weight: [Floats<S>; 3], a: [Floats<S>; 3], b: [Floats<S>; 3]) -> Floats<S> {
    (weight[0] * a[0]).mul_add(b[0], (weight[1] * a[1]).mul_add(b[1], weight[2] * a[2] * b[2]))
}
