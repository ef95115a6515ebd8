//! The `net` reversal: a network makes a thermal frame look as an earlier one did.

use std::sync::Arc;

use crate::engine::{Buffer, Recorder};
use crate::kernels::Grid;
use crate::kernels::thermal::present;
use crate::nn::{CountRange, Network, Outlet, Task, Weights};
use crate::{Engine, Result};

pub struct ReversalNet {
    grid: Grid,
    network: Network,
    planes: Buffer<f32>,
}

impl ReversalNet {
    /// The range is the weights' own, whatever this one is.
    pub const TASK: Task = Task::Reversal(CountRange { a: 0.0, b: 1.0 });

    pub fn new(engine: &Engine, recorder: &mut Recorder, grid: Grid, given: &[Arc<Weights>]) -> Result<Self> {
        let network = Network::new(engine, recorder, Weights::for_task(Self::TASK, given)?, grid, 0)?;
        Ok(Self { grid, network, planes: engine.buffer(3 * grid.len())? })
    }

    /// Takes `frame` back by so many frames.
    pub fn reverse(&self, recorder: &mut Recorder, [frame, heatmap, reversed]: [&Buffer<f32>; 3], frames: u64) {
        let Task::Reversal(range) = self.network.task() else { unreachable!("its weights are a reversal's") };
        let ([gain, offset], planes) = (range.line(), &self.planes);
        let constant = (Task::CONSTANT_A_FRAME * frames as f32).min(present::LARGEST);
        recorder.run(
            present::Present { grid: self.grid, gain, offset, constant },
            present::Buffers { frame, heatmap, planes },
        );
        let outlet = Outlet { planes: reversed, bases: Some(frame), limits: [f32::MIN, f32::MAX] };
        self.network.run_on_planes(recorder, planes, outlet);
    }
}
