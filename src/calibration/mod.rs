//! A spike sensor's fixed pattern: each pixel's gain and dark current, and which pixels are stuck.

mod file;
mod measure;

use crate::error::require;
use crate::{Result, Size};

/// What [`Settings::calibration`](crate::Settings::calibration) takes. The true rate is `(rate - dark) / gain`.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    size: Size,
    gain: Vec<f32>,
    dark: Vec<f32>,
}

impl Calibration {
    /// From what [`Calibration::gain`] and [`Calibration::dark`] give.
    pub fn new(size: Size, gain: Vec<f32>, dark: Vec<f32>) -> Result<Self> {
        require!(
            [gain.len(), dark.len()] == [size.pixels(); 2],
            "a calibration needs a gain and a dark rate for each pixel"
        );
        let possible = gain.iter().all(|gain| *gain == 0.0 || (0.125..=8.0).contains(gain))
            && dark.iter().all(|dark| (0.0..=1.0).contains(dark));
        require!(
            possible,
            "the calibration holds impossible values; gains are 0 or from 0.125 to 8, and dark rates from 0 to 1"
        );
        Ok(Self { size, gain, dark })
    }

    /// An uneven sensor with a stuck pixel in every 101, for checks and benchmarks.
    pub(crate) fn example(size: Size) -> Self {
        let gain = (0..size.pixels()).map(|pixel| if pixel % 101 == 1 { 0.0 } else { 0.9 + (pixel % 7) as f32 / 30.0 });
        Self { size, gain: gain.collect(), dark: (0..size.pixels()).map(|pixel| (pixel % 5) as f32 / 500.0).collect() }
    }

    /// The sensor's size.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Each upright pixel's gain over its colour's median, or 0 where it is stuck.
    pub fn gain(&self) -> &[f32] {
        &self.gain
    }

    /// Each upright pixel's rate in the dark.
    pub fn dark(&self) -> &[f32] {
        &self.dark
    }
}
