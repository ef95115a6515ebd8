//! The camera to assume where none was calibrated.

use super::Camera;
use crate::Size;

impl Camera {
    /// Degrees across the longer side of a [`Camera::typical`].
    pub const TYPICAL_VIEW: f64 = 24.0;

    /// A thermal camera with a common lens: square pixels, centred, and with no distortion.
    pub fn typical(size: Size) -> Self {
        let sides = [size.width, size.height].map(f64::from);
        let focal = sides[0].max(sides[1]) / 2.0 / (Self::TYPICAL_VIEW / 2.0).to_radians().tan();
        Self { size: Some(size), focal: [focal; 2], centre: sides.map(|side| (side - 1.0) / 2.0), distortion: [0.0; 5] }
    }
}
