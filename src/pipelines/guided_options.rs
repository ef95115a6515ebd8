//! The variants of `guided` that a caller can choose.

use std::sync::Arc;

use crate::{FlowField, Result};

/// Before an image's frame, or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Side {
    Before = -1,
    After = 1,
}

/// Where `guided` gets its motion.
#[derive(Clone, Default)]
pub enum FlowSource {
    /// A flow to 9 frames before and one to 9 after, with motion linear in time on each side.
    #[default]
    Linear,
    /// A flow to every frame of the window.
    PerFrame,
    /// As `Linear`, with the caller's flows for each frame and side.
    Given(Arc<dyn Fn(u64, Side) -> Result<FlowField> + Send + Sync>),
}

/// What `guided` estimates flow on, for a colour sensor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FlowPlanes {
    /// The colours together.
    #[default]
    Together,
    /// Each colour, with the three flows averaged, as in the paper.
    PerColour,
    /// As `PerColour`, but working from half-size planes: an ablation.
    PerColourHalfSize,
}

/// The variants of `guided`, the paper's ablations among them.
#[derive(Clone)]
pub struct Guided {
    /// Where motion comes from.
    pub flow: FlowSource,
    /// What flow is estimated on.
    pub planes: FlowPlanes,
    /// Warps `tfp` of this window in place of `tfi`.
    pub tfp_window: Option<u32>,
    /// Whether a pixel borrows its missing colours from other moments.
    pub temporal_search: bool,
    /// Whether colours that no moment supplied are interpolated, or left black.
    pub spatial_fill: bool,
}

impl Default for Guided {
    fn default() -> Self {
        Self {
            flow: FlowSource::Linear,
            planes: FlowPlanes::Together,
            tfp_window: None,
            temporal_search: true,
            spatial_fill: true,
        }
    }
}
