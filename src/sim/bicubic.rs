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
    /// The same, a row of each channel in turn. Places that are a pixel apart along a row then need no shuffles.
    rows: Vec<f32>,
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
        let (columns, lines) = (padded(size.width), padded(size.height));
        let count = columns.len() * lines.len();
        let (mut pixels, mut rows) = (Vec::with_capacity(count), Vec::with_capacity(3 * count));
        for y in lines {
            picture.draw(y as u32, &mut row);
            pixels.extend(columns.iter().map(|&x| [row[0][x], row[1][x], row[2][x], 0.0]));
            row.iter().for_each(|channel| rows.extend(columns.iter().map(|&x| channel[x])));
        }
        Self { pixels, rows, size }
    }

    /// Red, green and blue at 16 places, clipped to [0, 1].
    #[inline(always)]
    pub fn sample<S: Simd>(&self, simd: S, [x, y]: [Floats<S>; 2]) -> [Floats<S>; 3] {
        let ((left, along), (top, down)) = (taps(x, self.size.width), taps(y, self.size.height));
        let width = self.size.width as usize + 2 * MARGIN;
        let corners = top * width as i32 + left;
        let columns = match corners.simd_eq(simd.columns(corners[0] as usize)).all_true() {
            true => self.columns_of_run(3 * width * top[0] as usize + left[0] as usize, width, down),
            false => self.columns_at(corners, width, down),
        };
        array!(|channel < 3| weighted(columns[channel], along).max(0.0).min(1.0))
    }

    /// For each channel, the weighted sums down the four columns that each place reads.
    #[inline(always)]
    fn columns_at<S: Simd>(&self, corners: Ints<S>, width: usize, down: [Floats<S>; 4]) -> [[Floats<S>; 4]; 3] {
        let (simd, stride, values) = (corners.simd, 4 * width, self.pixels.as_flattened());
        let (corners, down) = ((corners * 4).to_array(), array!(|k < 4| down[k].to_array()));
        let mut sums = array!(|lane < LANES| {
            let near = &values[corners[lane] as usize..][..3 * stride + LANES];
            weighted(array!(|k < 4| simd.floats(near, k * stride)), array!(|k < 4| simd.float(down[k][lane])))
        });
        // Four perfect shuffles turn a vector for each place into one for each column and channel.
        for _ in 0..4 {
            let before = sums;
            for k in 0..LANES / 2 {
                (sums[2 * k], sums[2 * k + 1]) = before[k].interleave(before[k + LANES / 2]);
            }
        }
        array!(|channel < 3| array!(|k < 4| sums[4 * k + channel]))
    }

    /// As `columns_at`, where the corners follow one another from `rows[first]` on.
    #[inline(always)]
    fn columns_of_run<S: Simd>(&self, first: usize, width: usize, down: [Floats<S>; 4]) -> [[Floats<S>; 4]; 3] {
        array!(|channel < 3| {
            let near = array!(|k < 4| &self.rows[first + (3 * k + channel) * width..][..LANES + 3]);
            array!(|column < 4| weighted(array!(|k < 4| down[0].simd.floats(near[k], column)), down))
        })
    }
}

#[inline(always)]
fn weighted<S: Simd>(values: [Floats<S>; 4], weights: [Floats<S>; 4]) -> Floats<S> {
    let [a, b, c, d] = array!(|k < 4| values[k] * weights[k]);
    (a + b) + (c + d)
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

#[cfg(test)]
mod tests {
    use image::{Rgb, Rgb32FImage};
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::kernels::vector::vectorised;

    fn keys(distance: f32) -> f32 {
        match distance.abs() {
            near @ ..1.0 => 1.25 * near.powi(3) - 2.25 * near.powi(2) + 1.0,
            far => -0.75 * (far - 1.0) * (far - 2.0).powi(2),
        }
    }

    #[test]
    fn places_in_a_run_and_scattered_ones_take_the_cubic_of_mirrored_pixels() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let picture = Rgb32FImage::from_fn(23, 5, |_, _| Rgb([(); 3].map(|()| random.random())));
        let (bicubic, mirrored) = (Bicubic::new(&picture), |at: i32, side: i32| at.max(-1 - at).min(2 * side - 1 - at));
        for spread in [0.0, 0.02, 1.0].repeat(200) {
            let start = [random.random_range(-2.0..10.0f32), random.random_range(-1.5..5.5)];
            let places: [[f32; LANES]; 2] = std::array::from_fn(|axis| {
                std::array::from_fn(|lane| start[axis] + (lane * (1 - axis)) as f32 + spread * random.random::<f32>())
            });
            let found = vectorised!(simd => {
                bicubic.sample(simd, places.map(|axis| simd.floats(&axis, 0))).map(|channel| channel.to_array())
            });
            for (channel, lane) in (0..3 * LANES).map(|k| (k / LANES, k % LANES)) {
                let [x, y] = places.map(|axis| axis[lane]);
                let near = (0..16).map(|k| (x.floor() as i32 + k % 4 - 1, y.floor() as i32 + k / 4 - 1));
                let at = |i, j| picture[(mirrored(i, 23) as u32, mirrored(j, 5) as u32)][channel];
                let sum: f32 = near.map(|(i, j)| keys(x - i as f32) * keys(y - j as f32) * at(i, j)).sum();
                assert!((found[channel][lane] - sum.clamp(0.0, 1.0)).abs() < 1e-4, "{x}, {y}");
            }
        }
    }
}
