//! Seeded recordings whose truth is known.

mod moving_photo;
mod spike_sensor;

pub use moving_photo::{Motion, MovingPhoto, sample_photo};
pub use spike_sensor::{Noise, Reset, SpikeCamera, SpikeSensor};
