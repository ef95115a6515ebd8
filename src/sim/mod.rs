//! Seeded recordings whose truth is known.

mod interpolate;
mod moving_photo;
mod shoot;
mod spike_sensor;
mod thermal;

pub use interpolate::Between;
pub use moving_photo::{Motion, MovingPhoto, sample_photo};
pub use shoot::{Footage, Shoot, SpikeFilm};
pub use spike_sensor::{Noise, Reset, SpikeCamera, SpikeSensor};
pub use thermal::{CameraPath, Material, Pose, SimulatedFrame, ThermalFaults, ThermalFilm, ThermalScene};
