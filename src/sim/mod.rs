//! Seeded recordings whose truth is known.

mod bicubic;
mod interpolate;
mod moving_photo;
mod shoot;
mod spike_sensor;
mod thermal;
mod view;

pub use moving_photo::{Motion, MovingPhoto, sample_photo};
#[doc(hidden)]
pub use shoot::{Footage, Shoot, SpikeFilm};
pub use spike_sensor::{Noise, Reset, SpikeSensor};
pub use thermal::{CameraPath, Material, Pose, SimulatedFrame, ThermalFaults, ThermalFilm, ThermalScene};
