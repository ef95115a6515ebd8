//! Each tile's highest peak.

use crate::kernels::grid::Row;
use crate::kernels::prelude::*;

shader!("thermal/detect");

const SIDE: usize = TILE as usize;

impl Detect {
    pub fn new(grid: Grid) -> Self {
        Self { grid, across: grid.width.div_ceil(TILE) }
    }

    pub fn tiles(&self) -> u32 {
        self.across * self.grid.height.div_ceil(TILE)
    }
}

impl Kernel for Detect {
    fn threads(&self) -> [u32; 3] {
        [self.across, self.grid.height.div_ceil(TILE), 1]
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(1) + 16 * self.tiles() as usize
    }

    fn run(&self, Slices { response, tiles }: Slices) {
        let (grid, response) = (self.grid, self.grid.plane(response, 0));
        each_row!([&mut tiles[..self.tiles() as usize]], self.across, |simd, down, out| {
            for (x, pair) in grid.vectors().zip(out[0].chunks_mut(LANES / SIDE)) {
                let [mut heights, mut rows, mut sums] = [simd.float(0.0); 3];
                for y in down * SIDE..(down + 1) * SIDE {
                    let around = response.rows_around(y);
                    let ([a, b, c], [d, own, e]) =
                        (Row::all_at(&around, simd, x, -1), Row::all_at(&around, simd, x, 0));
                    let [f, g, h] = Row::all_at(&around, simd, x, 1);
                    sums += own.abs();
                    if y < grid.height as usize {
                        let wins =
                            own.simd_gt(heights.max(a.max(d).max(f.max(b)))) & own.simd_ge(g.max(c).max(e.max(h)));
                        (heights, rows) = (wins.select(own, heights), wins.select(simd.float(y as f32), rows));
                    }
                }
                let heights = simd.columns(x).simd_lt(grid.width as i32).select(heights, simd.float(0.0));
                let [heights, rows, sums] = [heights.to_array(), rows.to_array(), sums.to_array()];
                for (half, tile) in pair.iter_mut().enumerate() {
                    let lanes = half * SIDE..(half + 1) * SIDE;
                    let best =
                        lanes.clone().fold(lanes.start, |best, k| if heights[k] > heights[best] { k } else { best });
                    let level = sums[lanes].iter().sum::<f32>() / (SIDE * SIDE) as f32;
                    let found = f32::from(heights[best] > 0.0);
                    *tile = [heights[best], found * (x + best) as f32, found * rows[best], level];
                }
            }
        });
    }
}
