//! `net`: a network corrects the keyframes of `fusion`.

use super::fusion::{Fusion, keyframes_of};
use super::net_inputs::Describer;
use super::{History, Pipeline, Target};
use crate::engine::{Buffer, Recorder};
use crate::frames::Run;
use crate::kernels::net::repack;
use crate::nn::{Network, Outlet};
use crate::{Engine, Result};

/// Every frame between two keyframes blends both, as their errors partly cancel.
const FADE: f32 = 8.0;

pub struct Net {
    target: Target,
    fusion: Fusion,
    describer: Describer,
    network: Network,
    planes: Buffer<f32>,
}

impl Net {
    pub fn new(engine: &Engine, target: Target, network: Network) -> Result<Self> {
        Ok(Self {
            describer: Describer::new(engine, target.grid, target.cfa)?,
            fusion: Fusion::new(engine, target)?,
            planes: engine.buffer(3 * target.grid.len())?,
            target,
            network,
        })
    }
}

impl Pipeline for Net {
    fn reach(&self) -> i64 {
        Describer::REACH + self.fusion.reach()
    }

    fn words_in_use(&self) -> usize {
        // Both fusions', and the one between.
        2 * self.fusion.words_in_use() + 1
    }

    fn record(&mut self, recorder: &mut Recorder, history: &mut History, run: Run, images: &Buffer<u32>) -> Result<()> {
        let Self { target: Target { grid, cfa, .. }, fusion, describer, network, planes } = self;
        for key in fusion.key(recorder, history, keyframes_of(run)) {
            describer.describe(recorder, history, fusion, key)?;
            let outlet = Outlet { planes, bases: Some(&describer.bases), limits: [0.0, 1.0] };
            network.run_on_planes(recorder, &describer.features, outlet);
            let kernel = repack::Repack { grid: *grid, out: fusion.keyframes.from(key), channels: cfa.channels() };
            recorder.run(kernel, repack::Buffers { planes, keyframes: &fusion.keyframes.buffer });
        }
        fusion.tween(recorder, history, run, FADE, images);
        Ok(())
    }
}
