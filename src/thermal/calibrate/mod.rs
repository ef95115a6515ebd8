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
pub use views::{CameraFit, Outcome};

use crate::statistics::{commonest, median, rms};

type Point = nalgebra::Vector2<f64>;
