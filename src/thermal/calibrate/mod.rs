//! Measures a camera from pictures of a circle grid, and a galvo from a recording of its dots.
//!
//! It runs once for a rig, on the host, and in doubles.

mod adjust;
mod circles;
mod contact_sheet;
mod dots;
mod ellipse;
mod grid;
mod homography;
mod lens;
mod mirrors;
mod pairing;
mod plane;
mod pose;
mod views;

pub use grid::Grid;
pub use lens::Centres;
pub(super) use mirrors::MOST_GRID_DOTS;
pub use mirrors::{Direction, GalvoFit};
pub use views::{CameraFit, Outcome, View};

type Point = nalgebra::Vector2<f64>;

/// The upper of two middle values, and 0 of none.
fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    let middle = values.len() / 2;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

/// The root of the mean square.
fn rms(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value * value, count + 1.0));
    f64::sqrt(sum / count)
}

fn commonest<T: PartialEq>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts: Vec<(T, usize)> = Vec::new();
    for value in values {
        match counts.iter_mut().find(|(known, _)| *known == value) {
            Some((_, count)) => *count += 1,
            None => counts.push((value, 1)),
        }
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(value, _)| value)
}
