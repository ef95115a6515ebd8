//! The picture that flow is estimated on.

use crate::kernels::prelude::*;

shader!("image/view");

impl Kernel for View {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(2)
    }

    fn run(&self, Slices { mosaic, view }: Slices) {
        let grid = &self.grid;
        each_row!(grid.planes_mut(view, 1), grid.stride, |simd, y, out| {
            let around = grid.plane(mosaic, 0).rows_around(y);
            for x in grid.vectors() {
                let mut total = simd.float(0.0);
                for (dy, row) in around.iter().enumerate() {
                    let (sites, height) = (2 * ((y + dy + 1) & 1), if dy == 1 { 2.0 } else { 1.0 });
                    let [even, odd] = array!(|odd < 2| simd.float(height * self.gains[sites + odd]));
                    total += row.at(simd, x, 0) * 2.0 * simd.parity(1).select(odd, even);
                    total += (row.at(simd, x, -1) + row.at(simd, x, 1)) * simd.parity(1).select(even, odd);
                }
                store(out[0], x, (total / 16.0).sqrt());
            }
        });
    }
}
