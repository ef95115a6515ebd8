//! Which kernels run, and in what order. A pipeline records them over typed buffers, and doesn't know its back end.

mod correction;
mod direct;
pub mod dot_model;
mod flow;
mod fusion;
mod guided;
mod guided_options;
mod history;
mod keyframe_flow;
pub mod levels;
pub mod lucas_kanade;
mod net;
pub mod net_inputs;
pub mod pyramid;
mod reconstructor;
pub mod reversal_net;
mod settings;
mod ssl;

pub use flow::{FlowField, flow_between};
pub use guided_options::{FlowPlanes, FlowSource, Guided, Side};
use history::History;
pub use reconstructor::Reconstructor;
pub use settings::{Method, Settings};

use crate::engine::{Buffer, Recorder};
use crate::frames::Run;
use crate::kernels::image::{bayer, tone};
use crate::kernels::{Display, Grid};
use crate::{Cfa, Result};

/// A reconstruction method.
trait Pipeline: Send {
    /// How many frames either side of an image's own it reads.
    fn reach(&self) -> i64;

    /// How many words it needs the surrounding spikes of at one time.
    fn words_in_use(&self) -> usize {
        1
    }

    /// Records the images of `run` into `images`. Runs come in order, and an image depends on the spikes alone.
    fn record(&mut self, recorder: &mut Recorder, history: &mut History, run: Run, images: &Buffer<u32>) -> Result<()>;
}

/// What a pipeline's images are like.
#[derive(Clone, Copy)]
struct Target {
    grid: Grid,
    cfa: Cfa,
    display: Display,
    /// The most images in a run.
    batch: u32,
}

impl Target {
    /// Makes images of what the sensor saw: grey planes, or mosaics.
    fn develop(
        &self,
        recorder: &mut Recorder,
        planes: &Buffer<f32>,
        count: u32,
        images: &Buffer<u32>,
        first_image: u32,
    ) {
        let Self { grid, display, .. } = *self;
        if self.cfa == Cfa::None {
            recorder.run(tone::Tone { grid, display, count, first_image }, tone::Buffers { planes, images });
        } else {
            let bayer = bayer::Bayer { grid, display, count, red: self.cfa.red_site(), first_image };
            recorder.run(bayer, bayer::Buffers { mosaic: planes, images });
        }
    }
}
