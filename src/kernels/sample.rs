//! Bilinear sampling at 16 points, the twin of `shared/cell.wgsl`.

use super::prelude::*;

pub type Point<S> = [Floats<S>; 2];

/// The 16 pixels from (`x`, `y`) on, moved by `motion`.
#[inline(always)]
pub fn moved<S: Simd>(simd: S, x: usize, y: usize, motion: Point<S>) -> Point<S> {
    [simd.columns(x).to_float::<Floats<S>>() + motion[0], motion[1] + y as f32]
}

#[inline(always)]
pub fn is_inside<S: Simd>(grid: &Grid, [x, y]: Point<S>) -> Mask<S> {
    x.simd_ge(-0.5) & y.simd_ge(-0.5) & x.simd_le(grid.width as f32 - 0.5) & y.simd_le(grid.height as f32 - 0.5)
}

pub struct Cell<S: Simd> {
    pub corner: [Ints<S>; 2],
    pub fraction: Point<S>,
}

impl<S: Simd> Cell<S> {
    #[inline(always)]
    pub fn at(grid: &Grid, point: Point<S>) -> Self {
        let last = [grid.width as f32 - 1.0, grid.height as f32 - 1.0];
        let inside = array!(|axis < 2| point[axis].max(0.0).min(last[axis]));
        let corner = array!(|axis < 2| inside[axis].floor().min((last[axis] - 1.0).max(0.0)));
        Self { corner: array!(|axis < 2| corner[axis].to_int()), fraction: array!(|axis < 2| inside[axis] - corner[axis]) }
    }

    /// The top-left, top-right, bottom-left and bottom-right pixels, in the `wanted` lanes. Other lanes are finite.
    ///
    /// Neighbours mostly move by the same whole pixels, so plain loads for each distinct shift beat a gather.
    #[inline(always)]
    pub fn pixels(&self, plane: &Plane, wanted: Mask<S>) -> [Floats<S>; 4] {
        let simd = self.corner[0].simd;
        let down = if plane.grid.height == 1 { 0 } else { plane.grid.stride as usize };
        let offsets = [0, 1, down, down + 1];
        let index = self.corner[1] * plane.grid.stride as i32 + self.corner[0] - plane.skipped as i32;
        let starts = index - simd.columns(0);
        let mut pixels = [simd.float(0.0); 4];
        let mut left = wanted.to_bitmask();
        while left != 0 {
            let start = starts[left.trailing_zeros() as usize % LANES];
            let same = starts.simd_eq(start);
            left &= !same.to_bitmask();
            match plane.data.get(start as usize..).and_then(|rest| rest.get(..down + LANES + 1)) {
                Some(near) => pixels = array!(|k < 4| same.select(simd.floats(near, offsets[k]), pixels[k])),
                None => {
                    pixels = array!(|k < 4| {
                        let loaded = partly_outside(plane.data, start as isize + offsets[k] as isize);
                        same.select(Floats::load_array(simd, loaded), pixels[k])
                    })
                }
            }
        }
        pixels
    }

    #[inline(always)]
    pub fn blend(&self, plane: &Plane) -> Floats<S> {
        let [a, b, c, d] = self.pixels(plane, Mask::splat(self.corner[0].simd, true));
        mix(mix(a, c, self.fraction[1]), mix(b, d, self.fraction[1]), self.fraction[0])
    }
}

#[cold]
fn partly_outside(data: &[f32], start: isize) -> [f32; LANES] {
    std::array::from_fn(|lane| data.get((start + lane as isize) as usize).copied().unwrap_or(0.0))
}
