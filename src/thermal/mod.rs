//! Follows the dots that a laser warms on a surface, so that a thermal camera can find its way over it.

mod calibrate;
mod camera;
mod records;
mod typical;

pub use calibrate::{CameraFit, Grid, Outcome, View};
pub use camera::Camera;
pub use records::{Aim, Sighting};
