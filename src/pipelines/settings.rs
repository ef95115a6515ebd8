//! What to reconstruct, and how.

use std::sync::Arc;

use crate::nn::Weights;
use crate::{Calibration, Cfa, Encoding, Frames, Guided};

/// A way of turning spikes into images.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// One over the interval between spikes: sharp, but noisy
    Tfi,
    /// The mean of the bits in a window: smooth, but blurred by motion
    Tfp,
    /// The mean of TFI along the optical flow, after Dong et al.
    Guided,
    /// Merges along the motion on keyframes: a good picture, and quick
    #[default]
    Fusion,
    /// A network that learned from spikes alone, after Dong et al.
    Ssl,
    /// Fusion, with its keyframes corrected by a network: the best picture
    Net,
}

impl Method {
    /// Whether it runs a network, which takes many times longer.
    pub fn is_learned(self) -> bool {
        matches!(self, Self::Ssl | Self::Net)
    }
}

impl std::fmt::Display for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The settings of a [`Reconstructor`](crate::Reconstructor).
#[derive(Clone)]
pub struct Settings {
    /// The method.
    pub method: Method,
    /// Further methods, whose batches follow each of the first one's, for the same frames.
    pub beside: Vec<Method>,
    /// The sensor's fixed pattern, to be taken out.
    pub calibration: Option<Arc<Calibration>>,
    /// The sensor's colour pattern. With one, images are RGB.
    pub cfa: Cfa,
    /// The frames to make images of.
    pub frames: Frames,
    /// Frames that `tfp` and `guided` use, up to [`Settings::MAX_WINDOW`].
    pub window: u32,
    /// The variants of `guided`.
    pub guided: Guided,
    /// Weights for `ssl` or `net`, in place of the shipped ones.
    pub weights: Vec<Arc<Weights>>,
    /// The type of the images' samples.
    pub encoding: Encoding,
    /// Frames whose images are computed and delivered together, rounded down to a power of two up to 32.
    /// More give a GPU throughput, and fewer a shorter wait. `None` suits the back end. Images don't depend on it.
    pub batch: Option<u32>,
    /// Leaves images on a GPU, for [`Images::device_buffer`](crate::Images::device_buffer). The CPU ignores it.
    pub resident: bool,
}

impl Settings {
    /// The longest window.
    pub const MAX_WINDOW: u32 = 4095;

    /// `method`, and then those `beside` it, each once.
    pub fn methods(&self) -> Vec<Method> {
        let mut methods = vec![self.method];
        for method in &self.beside {
            if !methods.contains(method) {
                methods.push(*method);
            }
        }
        methods
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::default(),
            beside: Vec::new(),
            calibration: None,
            cfa: Cfa::None,
            frames: Frames::ALL,
            window: 41,
            guided: Guided::default(),
            weights: Vec::new(),
            encoding: Encoding::Rates,
            batch: None,
            resident: false,
        }
    }
}
