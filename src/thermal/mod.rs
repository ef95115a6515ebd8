//! Follows the dots that a laser warms on a surface, so that a thermal camera can find its way over it.

mod records;

pub use records::{Aim, Sighting};
