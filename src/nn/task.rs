//! What a network is for, and so what goes in and comes out.

use serde::{Deserialize, Serialize};

use crate::kernels::net::describe::FEATURES;

/// The thermal paper's scaling: counts above ambient map to [0, 1] as `(counts - a) / b`, and then to [-1, 1].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct CountRange {
    pub a: f32,
    pub b: f32,
}

impl CountRange {
    /// The range for training frames with these extremes.
    pub fn around(low: f32, high: f32) -> Self {
        Self { a: low - 200.0, b: high - low + 600.0 }
    }

    /// The gain and the offset that take counts to the network's input.
    pub fn line(self) -> [f32; 2] {
        [2.0 / self.b, -2.0 * self.a / self.b - 1.0]
    }
}

/// What a network is for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "name")]
pub enum Task {
    /// `--method net`: from [`NetInputs`](super::NetInputs), a change to a keyframe of `fusion`, grey or colour.
    Net,
    /// `--method ssl`: from 41 frames of spikes, the image at the middle one.
    Ssl {
        /// Whether it is for colour sensors, and not grey ones.
        colour: bool,
    },
    /// `--reversal net`: from a thermal frame, its heatmap and a constant, the change that gives the frame before.
    Reversal(CountRange),
}

impl Task {
    /// The reversal's third input, for each frame that it goes back.
    pub const CONSTANT_A_FRAME: f32 = 0.1;

    /// What `ssl` takes from every spike and every silence, so that its inputs' mean is near 0.
    pub const USUAL_RATE: f32 = crate::kernels::nn::unpack::USUAL_RATE;

    /// The frames and channels of the input.
    pub fn input(self) -> [u32; 2] {
        match self {
            Self::Net => [1, FEATURES],
            Self::Ssl { .. } => [41, 1],
            Self::Reversal(_) => [1, 3],
        }
    }

    /// The channels of each output pixel.
    pub fn channels(self) -> u32 {
        if let Self::Net | Self::Ssl { colour: true } = self { 3 } else { 1 }
    }

    /// Whether the output is also multiplied by a plane that follows its bases.
    pub(crate) fn is_scaled(self) -> bool {
        self == Self::Net
    }

    /// What the output is multiplied by, so that the network's own numbers are near 1.
    pub fn gain(self) -> f32 {
        match self {
            Self::Net => 0.05,
            Self::Ssl { .. } => 0.25,
            Self::Reversal(range) => 0.1 * range.b,
        }
    }
}

impl std::fmt::Display for Task {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Net => "--method net",
            Self::Ssl { colour: true } => "--method ssl in colour",
            Self::Ssl { colour: false } => "--method ssl in grey",
            Self::Reversal(_) => "--reversal net",
        })
    }
}
