//! The 15x15 patch about a place, the twin of `shared/window.wgsl`. A row is a vector whose last lane is 0.

use super::dots::Vec2;
use super::report::WINDOW;
use crate::kernels::prelude::*;

pub const SIDE: usize = WINDOW as usize;

#[derive(Clone, Copy)]
pub struct Window<S: Simd>(pub [Floats<S>; SIDE]);

impl<S: Simd> Window<S> {
    #[inline(always)]
    pub fn at(simd: S, plane: &Plane, place: Vec2) -> Self {
        let rows = Self::samples::<SIDE>(simd, plane, place, 0);
        Self(array!(|k < SIDE| Self::inside(rows[k])))
    }

    /// The patch, then the differences between its neighbours a pixel either way, across and down.
    #[inline(always)]
    pub fn with_slopes(simd: S, plane: &Plane, place: Vec2) -> [Self; 3] {
        let left = Self::samples::<{ SIDE + 2 }>(simd, plane, place, -1);
        let right = Self::samples::<SIDE>(simd, plane, place, 1);
        let own = array!(|k < { SIDE + 2 }| left[k].slide::<1>(simd.float(0.0)));
        [
            Self(array!(|k < SIDE| own[k + 1])),
            Self(array!(|k < SIDE| Self::inside(right[k] - left[k + 1]))),
            Self(array!(|k < SIDE| own[k + 2] - own[k])),
        ]
    }

    /// So many rows of 16 bilinear samples, which start `dx` from the patch's first column.
    #[inline(always)]
    fn samples<const ROWS: usize>(simd: S, plane: &Plane, place: Vec2, dx: isize) -> [Floats<S>; ROWS] {
        let near = place.max(Vec2::splat(-2.0)).min(plane.grid.last_pixel() + 2.0);
        let (corner, fraction) = (near.floor(), near - near.floor());
        let (left, top) = (corner.x as isize - SIDE as isize / 2 + dx, corner.y as isize - ROWS as isize / 2);
        let (Grid { width, height, stride, .. }, across) = (plane.grid, simd.float(fraction.x));
        let mut lines = [across; SIDE + 3];
        if left.min(top) >= 0 && left + (LANES as isize) < width as isize && top + (ROWS as isize) < height as isize {
            for (k, line) in lines[..=ROWS].iter_mut().enumerate() {
                let row = &plane.data[(top as usize + k) * stride as usize + left as usize..][..LANES + 1];
                *line = mix(simd.floats(row, 0), simd.floats(row, 1), across);
            }
        } else {
            for (k, line) in (0..).zip(&mut lines[..=ROWS]) {
                let row = plane.row(0, top + k);
                *line = mix(row.at(simd, 0, left), row.at(simd, 0, left + 1), across);
            }
        }
        array!(|k < ROWS| mix(lines[k], lines[k + 1], simd.float(fraction.y)))
    }

    #[inline(always)]
    fn inside(row: Floats<S>) -> Floats<S> {
        row.simd.columns(0).simd_lt(SIDE as i32).select(row, row.simd.float(0.0))
    }

    #[inline(always)]
    pub fn minus(&self, other: &Self) -> Self {
        Self(array!(|k < SIDE| self.0[k] - other.0[k]))
    }

    /// Less its mean.
    #[inline(always)]
    pub fn centred(&self) -> Self {
        let mut sum = self.0[0];
        for row in &self.0[1..] {
            sum += *row;
        }
        let mean = sum.reduce_sum() / (SIDE * SIDE) as f32;
        Self(array!(|k < SIDE| Self::inside(self.0[k] - mean)))
    }

    #[inline(always)]
    pub fn dot(&self, other: &Self) -> f32 {
        let mut sum = self.0[0] * other.0[0];
        for k in 1..SIDE {
            sum = self.0[k].mul_add(other.0[k], sum);
        }
        sum.reduce_sum()
    }
}
