//! Finds the circles in a picture.
//!
//! A pixel just inside a circle differs from the mean of its surroundings, and one just outside differs the other way.
//! So each circle leaves a ring or a disc that touches nothing else, however unevenly the board is heated. That gives
//! a rough ellipse, which is then fitted to the circle's edge in the whole picture.

use nalgebra::{Matrix2, matrix, vector};

use super::ellipse::{Ellipse, unit_circle};
use super::plane::{Plane, enlarged};
use super::{Point, median};

/// Bounds the work on a picture full of specks.
const MOST_CIRCLES: usize = 2000;

/// The circles found so far in one picture that are brighter than their board, or those that are darker.
pub struct Circles {
    /// 1 for bright circles, and -1 for dark ones.
    sign: f32,
    pub found: Vec<Ellipse>,
}

impl Circles {
    pub fn dark_and_bright() -> [Self; 2] {
        [-1.0, 1.0].map(|sign| Self { sign, found: Vec::new() })
    }

    /// Adds those that show in `detail`: a level of the picture's pyramid, less its local mean. True if any is new.
    /// An edge is taken to spread over at least `reach` pixels each way.
    pub fn search(&mut self, picture: &Plane, detail: &Plane, level: usize, reach: f64) -> bool {
        let (scale, before) = (f64::from(1 << level), self.found.len());
        for blob in blobs(detail, self.sign) {
            let rough = Ellipse { centre: enlarged(blob.centre, level), shape: blob.shape * scale };
            let is_known = self.found.iter().any(|known| known.is_like(&rough) && known.reach_of(rough.centre) < 1.0);
            if !is_known && self.found.len() < MOST_CIRCLES {
                self.found.extend(settle(picture, rough, self.sign, 2.0 * scale, reach));
            }
        }
        self.found.len() > before
    }
}

/// The connected regions that stand out from the noise, and are about elliptical once filled.
fn blobs(detail: &Plane, sign: f32) -> Vec<Ellipse> {
    let (noise, width) = (detail.noise(), detail.width);
    let mut is_open: Vec<bool> = detail.values.iter().map(|value| sign * value > noise).collect();
    let (mut blobs, mut stack, mut spans) = (Vec::new(), Vec::new(), Vec::new());
    const EMPTY: [usize; 2] = [usize::MAX, 0];
    for start in 0..is_open.len() {
        if !std::mem::take(&mut is_open[start]) {
            continue;
        }
        let (top, mut peak) = (start / width, 0f32);
        stack.push((start % width, top));
        spans.clear();
        while let Some((x, y)) = stack.pop() {
            spans.resize(spans.len().max(y - top + 1), EMPTY);
            spans[y - top] = [spans[y - top][0].min(x), spans[y - top][1].max(x)];
            peak = peak.max(sign * detail.values[y * width + x]);
            for (x, y) in [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)] {
                if x < width && y < detail.height && std::mem::take(&mut is_open[y * width + x]) {
                    stack.push((x, y));
                }
            }
        }
        if spans.len() >= 3 && peak > 4.0 * noise {
            blobs.extend(filled(&spans, top));
        }
    }
    blobs
}

/// The ellipse with the moments of a region, given by each row's first and last pixel, if it is much like it.
fn filled(spans: &[[usize; 2]], top: usize) -> Option<Ellipse> {
    let (mut area, mut sum, mut squares) = (0.0, Point::zeros(), Matrix2::zeros());
    for (y, &[left, right]) in (top..).zip(spans) {
        let (length, middle) = ((right - left + 1) as f64, vector![0.5 * (left + right) as f64, y as f64]);
        area += length;
        sum += middle * length;
        squares += (middle * middle.transpose() + matrix![length * length, 0.0; 0.0, 1.0] / 12.0) * length;
    }
    let centre = sum / area;
    let ellipse = Ellipse::from_square(centre, (squares / area - centre * centre.transpose()) * 4.0)?;
    // No shape has more area for its moments than an ellipse.
    let (fullness, radius) = (area / (std::f64::consts::PI * ellipse.shape.determinant()), ellipse.radius());
    (area >= 9.0 && fullness > 0.9 && ellipse.shape.trace() < 3.0 * radius).then_some(ellipse)
}

/// Draws an ellipse that may be `error` pixels off onto the edge near it, if that edge is a circle's.
fn settle(picture: &Plane, rough: Ellipse, sign: f32, error: f64, reach: f64) -> Option<Ellipse> {
    let refit = |(near, _): (Ellipse, f64)| fit_edge(picture, near, sign, (0.12 * near.radius()).max(reach));
    let (circle, miss) = fit_edge(picture, rough, sign, error.max(reach)).and_then(refit).and_then(refit)?;
    (miss < reach * (0.04 + 0.005 * circle.radius())).then_some(circle)
}

/// The ellipse along most of the edge within `reach` pixels of `near`, and how far that edge usually is from it.
fn fit_edge(picture: &Plane, near: Ellipse, sign: f32, reach: f64) -> Option<(Ellipse, f64)> {
    let rays = (4.0 * near.radius()).clamp(16.0, 96.0) as usize;
    let crossings = unit_circle(rays).filter_map(|direction| {
        let spoke = near.shape * direction;
        crossing(picture, near.centre + spoke, spoke * (reach / spoke.norm()).min(0.7), sign)
    });
    let crossings: Vec<(Point, f64)> = crossings.collect();
    let contrast = median(crossings.iter().map(|crossing| crossing.1));
    let mut edge: Vec<Point> = crossings.iter().filter(|at| at.1 > 0.2 * contrast).map(|at| at.0).collect();

    // Reflections and fingers spoil parts of an edge.
    let rough = Ellipse::through(&edge, near.centre)?;
    let miss = |point: &Point| (rough.reach_of(*point) - 1.0).abs() * rough.radius();
    let usual = median(edge.iter().map(miss));
    edge.retain(|point| miss(point) < 3.5 * usual + 0.05);
    let fitted = Ellipse::through(&edge, rough.centre)?;
    (edge.len() * 4 >= rays * 3 && usual < 0.1 * (1.0 + fitted.radius()) && fitted.is_like(&near))
        .then_some((fitted, usual))
}

/// Where the picture passes from its level at `middle - outward` to that at `middle + outward`, and the contrast.
fn crossing(picture: &Plane, middle: Point, outward: Point, sign: f32) -> Option<(Point, f64)> {
    const SAMPLES: usize = 11;
    let step = outward * (2.0 / (SAMPLES - 1) as f64);
    let mut profile = [0.0; SAMPLES];
    for (index, value) in profile.iter_mut().enumerate() {
        *value = sign * picture.at(middle - outward + step * index as f64)?;
    }
    let [inside, outside] = [0, SAMPLES - 2].map(|end| 0.5 * (profile[end] + profile[end + 1]));
    let (contrast, level) = (inside - outside, 0.5 * (inside + outside));
    // Counting the samples on each side, softly, is steadier in noise than looking for the steepest one.
    let lead: f32 = profile.iter().map(|value| (1.6 * (value - level) / contrast).clamp(-0.5, 0.5)).sum();
    (contrast > 0.0).then(|| (middle + step * f64::from(lead), contrast.into()))
}
