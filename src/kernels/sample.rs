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

#[derive(Clone, Copy)]
pub struct Cell<S: Simd> {
    pub corner: [Ints<S>; 2],
    pub fraction: Point<S>,
    /// For each lane, where a vector must start to have the corner in that lane.
    starts: Ints<S>,
}

impl<S: Simd> Cell<S> {
    #[inline(always)]
    pub fn at(grid: &Grid, point: Point<S>) -> Self {
        let last = [grid.width as f32 - 1.0, grid.height as f32 - 1.0];
        let inside = array!(|axis < 2| point[axis].max(0.0).min(last[axis]));
        let corner: [Ints<S>; 2] = array!(|axis < 2| inside[axis].min((last[axis] - 1.0).max(0.0)).to_int());
        let fraction = array!(|axis < 2| inside[axis] - corner[axis].to_float::<Floats<S>>());
        Self { corner, fraction, starts: corner[1] * grid.stride as i32 + corner[0] - point[0].simd.columns(0) }
    }

    /// The top-left, top-right, bottom-left and bottom-right pixels, in the `wanted` lanes. Other lanes are finite.
    ///
    /// Neighbours mostly move by the same whole pixels, so plain loads for each distinct shift beat a gather.
    #[inline(always)]
    pub fn pixels(&self, plane: &Plane, wanted: Mask<S>) -> [Floats<S>; 4] {
        let simd = self.corner[0].simd;
        let down = if plane.grid.height == 1 { 0 } else { plane.grid.stride as usize };
        let offsets = [0, 1, down, down + 1];
        let mut pixels = [simd.float(0.0); 4];
        let mut left = wanted.to_bitmask();
        while left != 0 {
            let start = self.starts[left.trailing_zeros() as usize % LANES];
            let (same, start) = (self.starts.simd_eq(start), start - plane.skipped as i32);
            left &= !same.to_bitmask();
            // The lower row is new to the cache.
            prefetch(plane.data, (start as usize).wrapping_add(down + 4 * LANES));
            match plane.data.get(start as usize..).and_then(|rest| rest.get(..down + LANES + 1)) {
                Some(near) => pixels = array!(|k < 4| same.select(simd.floats(near, offsets[k]), pixels[k])),
                // Only the lanes in `same` are sure to be within the plane.
                None => {
                    std::hint::cold_path();
                    pixels = array!(|k < 4| {
                        let wanted = start + offsets[k] as i32;
                        let possible = wanted.clamp(0, (plane.data.len() - LANES) as i32);
                        let lanes = simd.columns(0) + (wanted - possible);
                        same.select(permute(simd.floats(plane.data, possible as usize), lanes), pixels[k])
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
