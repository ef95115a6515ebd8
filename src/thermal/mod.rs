//! Follows the dots that a laser warms on a surface, so that a thermal camera can find its way over it.

mod camera;
mod records;
mod typical;

pub use camera::Camera;
pub use records::{Aim, Sighting};
