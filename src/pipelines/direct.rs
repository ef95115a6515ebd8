//! `tfi` and `tfp`: each pixel's own rate, with no regard to motion.

use super::history::Estimator;
use super::{History, Pipeline, Target};
use crate::engine::{Buffer, Recorder};
use crate::frames::Run;
use crate::kernels::PlaneRing;
use crate::{Engine, Result};

pub struct Direct {
    target: Target,
    estimator: Estimator,
    rates: PlaneRing<f32>,
}

impl Direct {
    pub fn new(engine: &Engine, target: Target, estimator: Estimator) -> Result<Self> {
        Ok(Self { target, estimator, rates: PlaneRing::new(engine, target.grid, target.batch, 0)? })
    }
}

impl Pipeline for Direct {
    fn reach(&self) -> i64 {
        self.estimator.reach()
    }

    fn record(&mut self, recorder: &mut Recorder, history: &mut History, run: Run, images: &Buffer<u32>) -> Result<()> {
        if history.gives_images() {
            history.images(recorder, self.estimator, run, self.target, images);
        } else {
            history.rates(recorder, self.estimator, run, &self.rates, 0);
            self.target.develop(recorder, self.rates.whole(), run.count, images, 0);
        }
        Ok(())
    }
}
