//! Follows the dots that a laser warms on a surface, so that a thermal camera can find its way over it.

mod calibrate;
mod camera;
mod galvo;
mod pattern;
mod records;
mod typical;

pub use calibrate::{CameraFit, Centres, Direction, GalvoFit, Grid, Outcome, View};
pub use camera::Camera;
pub use galvo::Galvo;
pub use records::{Aim, Sighting};
