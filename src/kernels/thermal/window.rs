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
        let near = place.max(Vec2::splat(-2.0)).min(plane.grid.last_pixel() + 2.0);
        let (corner, fraction) = (near.floor(), near - near.floor());
        let (left, top) = (corner.x as isize - SIDE as isize / 2, corner.y as isize - SIDE as isize / 2);
        let lines = array!(|k < 16| {
            let row = plane.row(0, top + k as isize);
            Self::inside(mix(row.at(simd, 0, left), row.at(simd, 0, left + 1), simd.float(fraction.x)))
        });
        Self(array!(|k < SIDE| mix(lines[k], lines[k + 1], simd.float(fraction.y))))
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
