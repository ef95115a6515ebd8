//! A grey picture in floats, and the few filters that calibration needs.

use super::{Point, median};

#[derive(Clone)]
pub struct Plane {
    pub width: usize,
    pub height: usize,
    pub values: Vec<f32>,
}

impl Plane {
    fn from_rows(width: usize, height: usize, mut fill: impl FnMut(usize, &mut [f32])) -> Self {
        let mut values = vec![0.0; width * height];
        values.chunks_exact_mut(width).enumerate().for_each(|(y, row)| fill(y, row));
        Self { width, height, values }
    }

    /// Rows past the bottom repeat the last one.
    fn row(&self, y: usize) -> &[f32] {
        &self.values[y.min(self.height - 1) * self.width..][..self.width]
    }

    /// Bilinear, and nothing outside the picture.
    pub fn at(&self, place: Point) -> Option<f32> {
        let (x, y) = (place.x as usize, place.y as usize);
        (place.x >= 0.0 && place.y >= 0.0 && x < self.width - 1 && y < self.height - 1).then(|| {
            let (across, down) = ((place.x - x as f64) as f32, (place.y - y as f64) as f32);
            let along = |at: usize| self.values[at] + across * (self.values[at + 1] - self.values[at]);
            let (top, bottom) = (along(y * self.width + x), along((y + 1) * self.width + x));
            top + down * (bottom - top)
        })
    }

    /// The median of three down, then across. It removes stuck pixels, rows and columns, and leaves edges in place.
    pub fn despeckled(&self) -> Self {
        fn middles(out: &mut [f32], a: &[f32], b: &[f32], c: &[f32]) {
            for (((out, a), b), c) in out.iter_mut().zip(a).zip(b).zip(c) {
                // Plain comparisons are one instruction each, where `min` and `max` also look for NaN.
                let (low, high) = if a < b { (*a, *b) } else { (*b, *a) };
                let capped = if high < *c { high } else { *c };
                *out = if low > capped { low } else { capped };
            }
        }
        let mut line = vec![0.0; self.width + 2];
        Self::from_rows(self.width, self.height, |y, out| {
            middles(&mut line[1..], self.row(y.saturating_sub(1)), self.row(y), self.row(y + 1));
            (line[0], line[self.width + 1]) = (line[1], line[self.width]);
            middles(out, &line, &line[1..], &line[2..]);
        })
    }

    /// The mean of the square that reaches so far from each pixel.
    pub fn blurred(&self, reach: usize) -> Self {
        let weight = 1.0 / (2 * reach + 1) as f32;
        let add = |sums: &mut [f32], terms: &[f32]| sums.iter_mut().zip(terms).for_each(|(sum, x)| *sum += weight * x);
        Self::from_rows(self.width, self.height, |y, out| {
            let mut line = vec![0.0; self.width + 2 * reach];
            (y..=y + 2 * reach).for_each(|y| add(&mut line[reach..], self.row(y.saturating_sub(reach))));
            let (first, last) = (line[reach], line[reach + self.width - 1]);
            line[..reach].fill(first);
            line[reach + self.width..].fill(last);
            (0..=2 * reach).for_each(|shift| add(out, &line[shift..]));
        })
    }

    pub fn minus(mut self, other: &Self) -> Self {
        self.values.iter_mut().zip(&other.values).for_each(|(value, other)| *value -= other);
        self
    }

    /// This picture, then halves of it for as long as both sides keep `least` pixels.
    pub fn pyramid(self, least: usize) -> Vec<Self> {
        let halved = |plane: &Self| {
            Self::from_rows(plane.width / 2, plane.height / 2, |y, out| {
                let (top, bottom) = (plane.row(2 * y).as_chunks::<2>().0, plane.row(2 * y + 1).as_chunks::<2>().0);
                for ((out, [a, b]), [c, d]) in out.iter_mut().zip(top).zip(bottom) {
                    *out = 0.25 * (a + b + c + d);
                }
            })
        };
        std::iter::successors(Some(self), |plane| (plane.width.min(plane.height) >= 2 * least).then(|| halved(plane)))
            .collect()
    }

    /// A few thousand values from all over the picture.
    pub fn sample(&self) -> impl Iterator<Item = f64> {
        self.values.iter().step_by((self.values.len() / 4000) | 1).map(|&value| value.into())
    }

    /// The usual size of a value in a picture of differences. Above 0 for a drawing without noise, too.
    pub fn noise(&self) -> f32 {
        let mean = self.sample().map(f64::abs).sum::<f64>() / self.sample().count() as f64;
        median(self.sample().map(f64::abs)).max(0.02 * mean) as f32
    }
}

/// Where a place on a pyramid's level lies in the whole picture.
pub fn enlarged(place: Point, level: usize) -> Point {
    (place.add_scalar(0.5) * f64::from(1 << level)).add_scalar(-0.5)
}
