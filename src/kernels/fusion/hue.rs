//! The first half of demosaicing.

use crate::kernels::grid::Row;
use crate::kernels::prelude::*;

shader!("fusion/hue");

impl Kernel for Hue {
    fn threads(&self) -> [u32; 3] {
        [self.grid.stride, self.grid.height, self.count]
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(2 * self.count)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance { lanes: Lanes::F32, relative: 1e-3 }
    }

    fn run(&self, Slices { mosaics, hues }: Slices) {
        let (grid, vectors) = (&self.grid, self.grid.stride as usize / LANES);
        for (k, hues) in grid.planes_mut(hues, self.count).enumerate() {
            let mosaic = grid.plane(mosaics, k);
            each_row!([hues], grid.stride, let recent = Recent::new(vectors), |simd, y, out| {
                let missing = if recent.next == Some(y) { 2..3 } else { -2..3 };
                for dy in missing {
                    recent.add(simd, &mosaic, y, dy);
                }
                recent.next = Some(y + 1);
                let own = &recent.rows[(y + 5) % 5];
                let mut sums = array!(|k < 2| recent.column_sums(simd, k));
                for (index, x) in grid.vectors().enumerate() {
                    let next = recent.column_sums(simd, index + 2);
                    let [rough_along, rough_down] = array!(|axis < 2| {
                        let (before, own, after) = (sums[0][axis], sums[1][axis], next[axis]);
                        let total = before.slide::<14>(own) + before.slide::<15>(own) + own + (own.slide::<1>(after) + own.slide::<2>(after));
                        (total * total).mul_add(total * total, 1e-8)
                    });
                    sums = [sums[1], next];
                    let [along, down] = array!(|axis < 2| Floats::load_array(simd, own[index + 1].hues[axis].0));
                    store(out[0], x, mix(along, down, rough_along / (rough_along + rough_down)));
                }
            });
        }
    }
}

/// One vector's estimates along its row and down its column.
#[derive(Clone, Default)]
struct Estimates {
    hues: [Aligned; 2],
    roughness: [Aligned; 2],
}

/// The estimates of the last five rows, from one vector before a row to one after it.
struct Recent {
    rows: [Vec<Estimates>; 5],
    /// The row that the five lack only one for.
    next: Option<usize>,
}

impl Recent {
    fn new(vectors: usize) -> Self {
        Self { rows: [(); 5].map(|()| vec![Estimates::default(); vectors + 2]), next: None }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, mosaic: &Plane, y: usize, dy: isize) {
        let rows: [Row; 7] = array!(|k < 7| mosaic.row(y, dy + k as isize - 3));
        let [mut before, mut own] = array!(|k < 2| rows[3].at(simd, LANES * k, -2 * LANES as isize));
        for (index, estimates) in self.rows[(y + (5 + dy) as usize) % 5].iter_mut().enumerate() {
            let after = rows[3].at(simd, LANES * index, 0);
            let left = [before.slide::<13>(own), before.slide::<14>(own), before.slide::<15>(own)];
            let along =
                [left[0], left[1], left[2], own, own.slide::<1>(after), own.slide::<2>(after), own.slide::<3>(after)];
            let down = Row::all_at(&rows, simd, LANES * index, -(LANES as isize));
            for (axis, m) in [along, down].into_iter().enumerate() {
                let hue = (m[2] + m[4]).mul_add(7.0, m[0] + m[6]) - (m[3] + m[3] + m[1] + m[5]) * 4.0;
                estimates.hues[axis].0 = (hue * (1.0 / 16.0)).to_array();
                estimates.roughness[axis].0 = (m[5] - m[1]).mul_add(2.0, m[0] - m[6] + (m[2] - m[4])).abs().to_array();
            }
            (before, own) = (own, after);
        }
    }

    /// In an order that doesn't depend on where the strip began, as rounding would.
    #[inline(always)]
    fn column_sums<S: Simd>(&self, simd: S, index: usize) -> [Floats<S>; 2] {
        array!(|axis < 2| {
            let [a, b, c, d, e] = array!(|row < 5| Floats::load_array(simd, self.rows[row][index].roughness[axis].0));
            a + b + c + (d + e)
        })
    }
}
