//! A plane that is worked out as it is read, so that it never leaves the cache.

use super::grid::Row;
use super::prelude::*;

/// Keeps three rows. Going down the plane, each is worked out once.
#[derive(Clone)]
pub struct Rolling {
    grid: Grid,
    /// Row y has place y modulo 3.
    rows: Vec<Aligned>,
    held: [usize; 3],
}

impl Rolling {
    pub fn new(grid: Grid) -> Self {
        Self { grid, rows: vec![Aligned::default(); 3 * grid.stride as usize / LANES], held: [usize::MAX; 3] }
    }

    /// As [`Plane::rows_around`]. `fill` writes a row with its padding, and must be inlined.
    #[inline(always)]
    pub fn rows_around(&mut self, y: usize, mut fill: impl FnMut(usize, &mut [f32])) -> [Row<'_>; 3] {
        let (rows, stride): (&mut [f32], _) = (bytemuck::cast_slice_mut(&mut self.rows), self.grid.stride as usize);
        let wanted = array!(|k < 3| mirror((y + k) as isize - 1, self.grid.height));
        for y in wanted {
            if std::mem::replace(&mut self.held[y % 3], y) != y {
                fill(y, &mut rows[y % 3 * stride..][..stride]);
            }
        }
        let kept = Plane { data: rows, grid: Grid { height: 3, ..self.grid }, skipped: 0 };
        array!(|k < 3| kept.row(wanted[k] % 3, 0))
    }
}
