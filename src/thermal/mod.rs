//! Follows the dots that a laser warms on a surface, so that a thermal camera can find its way over it.

mod calibrate;
mod camera;
mod galvo;
mod heatmap;
mod ledger;
mod pattern;
mod pictures;
mod quality;
mod range;
mod records;
mod settings;
mod summary;
mod tracker;
mod typical;

pub use calibrate::{CameraFit, Centres, Direction, GalvoFit, Grid, Outcome, View};
pub use camera::Camera;
pub use galvo::Galvo;
pub use pictures::{Stretch, Trails};
pub use quality::Quality;
pub(crate) use range::Range;
pub use records::{Aim, Sighting};
pub use settings::{Reversal, TrackMethod, TrackSettings};
pub use summary::Summary;
pub use tracker::{TrackedFrame, Tracker};
