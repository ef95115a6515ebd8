//! How to track.

use std::sync::Arc;

use crate::nn::Weights;

/// How a dot's place is found in each frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum TrackMethod {
    /// Measures each dot's centre afresh, together with its neighbours'
    #[default]
    Centre,
    /// The paper's: Lucas-Kanade from each frame to the next one's reversal, until the ZNCC falls to 0.75
    Lk,
}

impl std::fmt::Display for TrackMethod {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// How a frame is made to look as the one before did, apart from motion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Reversal {
    /// Leaves it as it is
    None,
    /// Removes the new dots, and gives the old ones their former heat and size, as fitted from the video
    #[default]
    Model,
    /// The paper's: a network does the same, from the frame and the heatmap of the log
    Net,
}

/// How to track.
#[derive(Clone, Debug, PartialEq)]
pub struct TrackSettings {
    /// How places are found.
    pub method: TrackMethod,
    /// What Lucas-Kanade follows the dots into, and what [`TrackedFrame::reversed`](super::TrackedFrame) holds.
    pub reversal: Reversal,
    /// Weights for [`Reversal::Net`], in place of the shipped ones.
    pub weights: Option<Arc<Weights>>,
    /// Frames from one that is tracked to the next. A longer interval is a gap.
    pub step: u64,
    /// Whether each frame comes with its samples.
    pub keep_samples: bool,
    /// Whether each frame comes with its heatmap. Reading it back stalls the device.
    pub keep_heatmap: bool,
    /// Whether each frame comes with its reversal. Reading it back stalls the device.
    pub keep_reversed: bool,
}

impl Default for TrackSettings {
    fn default() -> Self {
        let (method, reversal) = Default::default();
        Self {
            method,
            reversal,
            weights: None,
            step: 1,
            keep_samples: false,
            keep_heatmap: false,
            keep_reversed: false,
        }
    }
}
