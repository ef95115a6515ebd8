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
                let mut above = with_neighbours(simd, response.row(down * SIDE, -1), x);
                let mut middle = with_neighbours(simd, response.row(down * SIDE, 0), x);
                for y in down * SIDE..(down + 1) * SIDE {
                    let below = with_neighbours(simd, response.row(y, 1), x);
                    let ([a, d, f], [b, own, g], [c, e, h]) = (above, middle, below);
                    sums += own.abs();
                    if y < grid.height as usize {
                        let wins =
                            own.simd_gt(heights.max(a.max(d).max(f.max(b)))) & own.simd_ge(g.max(c).max(e.max(h)));
                        (heights, rows) = (wins.select(own, heights), wins.select(simd.float(y as f32), rows));
                    }
                    (above, middle) = (middle, below);
                }
                let heights = simd.columns(x).simd_lt(grid.width as i32).select(heights, simd.float(0.0));
                // Every lane comes to hold its tile's.
                let mut highest = heights;
                for distance in [1, 2, 4] {
                    let other = simd.columns(0) ^ distance;
                    (highest, sums) = (highest.max(permute(highest, other)), sums + permute(sums, other));
                }
                let winners = heights.simd_eq(highest).to_bitmask();
                for (first, tile) in (0..).step_by(SIDE).zip(pair) {
                    let best = (first + (winners >> first).trailing_zeros() as usize) % LANES;
                    let (found, level) = (f32::from(highest[first] > 0.0), sums[first] / (SIDE * SIDE) as f32);
                    *tile = [highest[first], found * (x + best) as f32, found * rows[best], level];
                }
            }
        });
    }
}

#[inline(always)]
fn with_neighbours<S: Simd>(simd: S, row: Row, x: usize) -> [Floats<S>; 3] {
    array!(|k < 3| row.at(simd, x, k as isize - 1))
}
