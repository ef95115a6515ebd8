//! `ssl`: a network makes each image of the 41 frames around it.

use super::history::WORD;
use super::{History, Pipeline, Target};
use crate::engine::{Buffer, Recorder};
use crate::frames::Run;
use crate::kernels::image::tone;
use crate::kernels::nn::unpack;
use crate::nn::{Network, Outlet, Tile};
use crate::{Engine, Result};

pub struct Ssl {
    target: Target,
    network: Network,
    planes: Buffer<f32>,
}

impl Ssl {
    pub fn new(engine: &Engine, target: Target, network: Network) -> Result<Self> {
        Ok(Self { planes: engine.buffer(target.cfa.channels() as usize * target.grid.len())?, target, network })
    }
}

impl Pipeline for Ssl {
    fn reach(&self) -> i64 {
        (self.network.task().input()[0] / 2).into()
    }

    fn record(&mut self, recorder: &mut Recorder, history: &mut History, run: Run, images: &Buffer<u32>) -> Result<()> {
        let (Target { grid, display, .. }, planes, frames) =
            (self.target, &self.planes, self.network.task().input()[0]);
        let (corrections, calibrated) = (&history.correction.words, history.correction.is_calibrated.into());
        for (first_image, frame) in (0..).zip(run.iter()) {
            let word = (frame - self.reach()).max(0) / WORD;
            let [first, end] = [frame - self.reach(), history.end].map(|frame| (frame - word * WORD) as i32);
            let outlet = Outlet { planes, bases: None, limits: [0.0, 1.0] };
            self.network.run(recorder, outlet, |recorder, Tile { origin, size, input }| {
                for band in history.bands() {
                    let (ring, rows) = (band.from(word), band.rows());
                    let kernel = unpack::Unpack { grid, ring, rows, origin, size, first, end, frames, calibrated };
                    recorder.run(kernel, unpack::Buffers { words: &band.buffer, corrections, tile: input });
                }
            });
            recorder.run(tone::Tone { grid, display, count: 1, first_image }, tone::Buffers { planes, images });
        }
        Ok(())
    }
}
