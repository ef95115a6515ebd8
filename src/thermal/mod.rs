//! Follows the dots that a laser warms on a surface, so that a thermal camera can find its way over it.
//!
//! A [`Tracker`] takes frames, and the [`Aim`]s of the projection log, and gives [`Sighting`]s. A [`Camera`] and a
//! [`Galvo`] hold what `spikeglow calibrate` measured.

mod calibrate;
mod camera;
mod galvo;
mod heatmap;
mod ledger;
mod pattern;
mod pictures;
mod range;
mod records;
mod settings;
mod summary;
mod tracker;

pub(crate) use calibrate::Outcome;
#[doc(hidden)]
pub use calibrate::{CameraFit, Centres, Direction, GalvoFit, Grid};
pub use camera::Camera;
pub use galvo::Galvo;
pub(crate) use pattern::EVEN_STEPS;
pub(crate) use pictures::{Stretch, Trails};
pub(crate) use range::Range;
pub use records::{Aim, Sighting};
pub use settings::{Reversal, TrackMethod, TrackSettings};
pub use summary::Summary;
pub use tracker::{TrackedFrame, Tracker};
