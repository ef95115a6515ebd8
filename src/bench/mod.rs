//! Measures an engine on generated input: its speed, and whether its shaders match their twins.

mod cases;
mod thermal;
mod timing;

use std::sync::Arc;

pub use cases::{CHECK_SIZES, Case, cases, check, tracker_cases};
pub use thermal::{ThermalClip, TrackTiming, time_tracker};
pub use timing::{Latency, Timing, time_method};

use crate::io::Recording;
use crate::sim::{Motion, MovingPhoto, SpikeSensor, sample_photo};
use crate::{Cfa, Engine, FrameLayout, Result, Size};

/// A simulated recording of the sample photo as it pans and turns.
#[derive(Clone)]
pub struct Clip {
    /// The sensor that recorded it.
    pub sensor: SpikeSensor,
    /// The bytes of a plain `.dat` file.
    pub bytes: Arc<[u8]>,
    scene: Arc<MovingPhoto>,
}

impl Clip {
    /// Simulates so many frames.
    pub fn new(engine: &Engine, size: Size, cfa: Cfa, frames: u64) -> Result<Self> {
        let scene =
            Arc::new(MovingPhoto::new(&sample_photo(), size, Motion { pan: [0.3, -0.12], turn: 3e-4, zoom: 0.0 }));
        let sensor = SpikeSensor::ideal(size, cfa);
        Ok(Self { bytes: sensor.record(engine, frames, |frame| scene.at(frame as f32))?.into(), sensor, scene })
    }

    /// How its frames are stored.
    pub fn layout(&self) -> FrameLayout {
        FrameLayout::plain(self.sensor.size)
    }

    /// Opens it.
    pub fn recording(&self) -> Recording {
        Recording::from_bytes(self.bytes.clone(), self.layout(), self.sensor.cfa)
    }

    /// The true image at a frame, with white at 1.
    pub fn truth(&self, frame: u64) -> Vec<f32> {
        self.sensor.truth(&self.scene.at(frame as f32))
    }
}
