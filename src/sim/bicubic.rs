//! A picture that can be sampled anywhere, by Keys' cubic with a = -0.75. It is mirrored beyond its edges.

use fearless_simd::prelude::*;

use super::view::{View, blank_row};
use crate::Size;
use crate::kernels::vector::{Floats, Ints, LANES, Vectors, array};

/// Mirrored pixels on each side: as far as a sample within the picture reads.
const MARGIN: usize = 2;

pub struct Bicubic {
    /// With a fourth channel, the four pixels that a sample reads from a row are one vector.
    pixels: Vec<[f32; 4]>,
    pub size: Size,
}

impl Bicubic {
    pub fn new(picture: &dyn View) -> Self {
        let (size, mut row) = (picture.size(), blank_row(picture.size()));
        let padded = |length: u32| {
            let length = length as usize;
            let wrapped = (0..length + 2 * MARGIN).map(move |index| (index + 2 * length - MARGIN) % (2 * length));
            wrapped.map(move |index| index.min(2 * length - 1 - index)).collect::<Vec<_>>()
        };
        let (columns, rows) = (padded(size.width), padded(size.height));
        let mut pixels = Vec::with_capacity(columns.len() * rows.len());
        for y in rows {
            picture.draw(y as u32, &mut row);
            pixels.extend(columns.iter().map(|&x| [row[0][x], row[1][x], row[2][x], 0.0]));
        }
        Self { pixels, size }
    }

    /// Red, green and blue at 16 places, clipped to [0, 1].
    #[inline(always)]
    pub fn sample<S: Simd>(&self, simd: S, [x, y]: [Floats<S>; 2]) -> [Floats<S>; 3] {
        let ((left, along), (top, down)) = (taps(x, self.size.width), taps(y, self.size.height));
        let (stride, values) = (4 * (self.size.width as usize + 2 * MARGIN), self.pixels.as_flattened());
        let (corners, down) = ((top * stride as i32 + left * 4).to_array(), array!(|k < 4| down[k].to_array()));
        let mut sums = array!(|lane < LANES| {
            let near = &values[corners[lane] as usize..][..3 * stride + LANES];
            let [a, b, c, d] = array!(|k < 4| simd.floats(near, k * stride) * down[k][lane]);
            (a + b) + (c + d)
        });
        // Four perfect shuffles turn a vector for each place into one for each column and channel.
        for _ in 0..4 {
            let before = sums;
            for k in 0..LANES / 2 {
                (sums[2 * k], sums[2 * k + 1]) = before[k].interleave(before[k + LANES / 2]);
            }
        }
        array!(|channel < 3| {
            let [a, b, c, d] = array!(|k < 4| sums[4 * k + channel] * along[k]);
            ((a + b) + (c + d)).max(0.0).min(1.0)
        })
    }
}

/// The first of the four padded pixels around each place, and their weights.
#[inline(always)]
fn taps<S: Simd>(place: Floats<S>, length: u32) -> (Ints<S>, [Floats<S>; 4]) {
    let (simd, length) = (place.simd, length as f32);
    // The cubic is symmetric, so the place can be mirrored in place of the pixels.
    let wrapped = place - ((place + 0.5) * (0.5 / length)).floor() * (2.0 * length);
    let folded = wrapped.min(simd.float(2.0 * length - 1.0) - wrapped);
    // A place too far out for floats to hold may be anything, even NaN.
    let inside = (folded.simd_gt(-1.0) & folded.simd_lt(length)).select(folded, simd.float(0.0));
    let (whole, one) = (inside.floor(), simd.float(1.0));
    let (f, g) = (inside - whole, one - (inside - whole));
    let [near_f, near_g] = array!(|k < 2| {
        let distance = [f, g][k];
        (distance * 1.25 - 2.25) * distance * distance + 1.0
    });
    (whole.to_int::<Ints<S>>() + (MARGIN as i32 - 1), [f * g * g * -0.75, near_f, near_g, g * f * f * -0.75])
}
