//! The training loop.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use burn::optim::decay::WeightDecayConfig;
use burn::optim::momentum::MomentumConfig;
use burn::optim::{MuonConfig, Optimizer};
use burn::tensor::{Device, Tensor};
use rand::RngExt;
use rayon::prelude::*;
use spikeglow::cli::progress;
use spikeglow::io::Draft;
use spikeglow::nn::{Plan, Task};

use crate::checkpoint::Checkpoint;
use crate::design::Design;
use crate::examples::{Batch, Example, Examples, generator};
use crate::model::{forward, tensor, values, weights};

const MOMENTUM: f32 = 0.95;
const WEIGHT_DECAY: f32 = 0.02;
/// Shares of the run in which the learning rate rises from 0, and falls to 0.
const WARMING: f64 = 0.01;
const COOLING: f64 = 0.7;
const VALIDATION_CROPS: u64 = 96;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Training")]
pub struct Training {
    /// The weights. NAME.safetensors.checkpoint stands beside them until the end; run the same command again to resume
    #[arg(short, long, value_name = "NAME.safetensors")]
    pub output: PathBuf,
    /// Updates of the weights
    #[arg(long, default_value_t = 5000, value_parser = clap::value_parser!(u32).range(1..))]
    pub steps: u32,
    /// Crops in each step
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=1024))]
    pub batch: u32,
    /// A crop's side in pixels, without the margin that the network needs [default: 128 for reversal, and 72]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=1024))]
    pub crop: Option<u32>,
    /// The highest learning rate, for the Muon optimiser
    #[arg(long, default_value_t = 0.003)]
    pub rate: f64,
    /// One seed gives one result, on any number of threads
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Steps between reports and checkpoints
    #[arg(long, default_value_t = 250, value_parser = clap::value_parser!(u32).range(1..))]
    pub report_every: u32,
    /// Stop at this step, leaving the checkpoint and the weights so far
    #[arg(long, value_name = "STEP")]
    pub pause_at: Option<u32>,
    /// Train on the GPU; it needs a build with --features gpu
    #[arg(long)]
    pub gpu: bool,
}

/// What is printed at each report.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    pub step: u32,
    /// The mean since the last report. There is none before the first step.
    pub loss: Option<f32>,
    /// The PSNR of the validation crops, in dB.
    pub validation: f32,
}

struct Run<'a> {
    design: &'a Design,
    plan: Plan,
    device: Device,
    /// Crops that are computed together. On the CPU one keeps to the cache, and threads share them.
    shard: u64,
}

impl Run<'_> {
    /// Each crop's errors as a row, and its weight.
    fn errors(&self, parameters: &[Tensor<2>], batch: Batch) -> (Tensor<2>, Tensor<2>) {
        let (count, device, shape) = (batch.weights.len(), parameters[0].device(), self.plan.shapes[0]);
        let [side, frames, channels] = [shape.width, shape.frames, shape.channels].map(|length| length as usize);
        let input = tensor(batch.inputs, [count, side, side, frames, channels], &device);
        let rows = [count, batch.wanted.len() / count];
        let output = forward(self.design, parameters, input, self.plan.cell).reshape(rows);
        let errors = output * tensor(batch.scales, rows, &device) - tensor(batch.wanted, rows, &device);
        (errors, tensor(batch.weights, [count, 1], &device))
    }

    /// Runs `work` on each shard of some numbered crops.
    fn in_shards<R: Send>(
        &self,
        (examples, seed): (&[Example], u64),
        crops: std::ops::Range<u64>,
        work: impl Fn(Batch) -> R + Sync,
    ) -> Vec<R> {
        let shard = |first: u64| {
            let mut batch = Batch::default();
            for crop in first..crops.end.min(first + self.shard) {
                let mut random = generator(seed, "crop", crop);
                let example = &examples[random.random_range(0..examples.len())];
                example.crop_into(&mut batch, self.design.architecture.task, &self.plan, &mut random);
            }
            work(batch)
        };
        crops
            .clone()
            .step_by(self.shard as usize)
            .collect::<Vec<_>>()
            .into_par_iter()
            .with_max_len(1)
            .map(shard)
            .collect()
    }

    /// A shard's summed loss, and its gradients.
    fn gradients(&self, parameters: &[Tensor<2>], batch: Batch) -> (f32, Vec<Tensor<2>>) {
        let tracked: Vec<_> = parameters.iter().map(|own| own.clone().autodiff().require_grad()).collect();
        let (errors, weights) = self.errors(&tracked, batch);
        // The papers' networks have an L1 loss. Ours is scored by PSNR.
        let errors = if self.design.architecture.task == Task::Net { errors.square() } else { errors.abs() };
        let loss = (errors.mean_dim(1) * weights).sum();
        let mut found = loss.backward();
        (
            loss.into_scalar(),
            tracked.iter().map(|own| own.grad_remove(&mut found).expect("each layer is used")).collect(),
        )
    }

    fn validation(&self, parameters: &[Tensor<2>], examples: &[Example], crops: u64) -> f32 {
        let squares = |batch| values(self.errors(parameters, batch).0.square().mean_dim(1));
        let squares = self.in_shards((examples, 0), 0..crops, squares).concat();
        // The floor keeps a flat crop from counting for more than 50 dB.
        squares.iter().map(|square| -10.0 * (square + 1e-5).log10()).sum::<f32>() / crops as f32
    }
}

impl Training {
    fn checkpoint(&self) -> PathBuf {
        self.output.with_added_extension("checkpoint")
    }

    fn device(&self) -> Result<Device> {
        #[cfg(feature = "gpu")]
        if self.gpu {
            return Ok(Device::wgpu(burn::tensor::DeviceKind::DefaultDevice));
        }
        ensure!(!self.gpu, "this build has no GPU support; install it again with --features gpu");
        Ok(Device::flex())
    }

    /// Fails for what can be known before any examples are made.
    pub fn check(&self) -> Result<()> {
        let output = &self.output;
        ensure!(
            spikeglow::io::extension(output) == "safetensors",
            "can't save weights as {output:?}; end it in .safetensors"
        );
        ensure!(self.rate > 0.0 && self.rate <= 1.0, "--rate takes a number above 0, up to 1");
        Draft::new(output)?;
        self.device().map(drop)
    }

    /// Trains, from the checkpoint if there is one, and saves the weights. `data` describes the examples.
    pub fn run(&self, design: &Design, examples: &Examples, data: &str, mut report: impl FnMut(Report)) -> Result<()> {
        let Self { steps, batch, rate, seed, .. } = *self;
        let usual = if let Task::Reversal(_) = design.architecture.task { 128 } else { 72 };
        let crop = self.crop.unwrap_or(usual).min(examples.side().saturating_sub(4));
        let (plan, shard) = (design.architecture.plan([crop; 2])?, if self.gpu { batch.into() } else { 1 });
        let (run, shapes) = (Run { design, plan, device: self.device()?, shard }, design.shapes()?);
        let identity =
            format!("{data} {} {:?}", examples.training.len(), (&design.architecture, steps, batch, crop, rate, seed));

        let mut tensors = design.initial(&mut generator(seed, "weights", 0))?;
        tensors.extend(shapes.iter().map(|[rows, columns]| vec![0.0; rows * columns]));
        let mut state = Checkpoint { step: 0, tensors };
        if self.checkpoint().exists() {
            state.resume(&self.checkpoint(), &identity)?;
        }
        let on_device = state.tensors.into_iter().zip(shapes.iter().cycle());
        let mut parameters: Vec<_> = on_device.map(|(values, &shape)| tensor(values, shape, &run.device)).collect();
        let mut momenta = parameters.split_off(shapes.len());
        // The momentum is kept here, as Muon's own can't be read for a checkpoint.
        let muon = MuonConfig::new()
            .with_momentum(MomentumConfig { momentum: 0.0, dampening: 0.0, nesterov: false })
            .with_weight_decay(Some(WeightDecayConfig::new(WEIGHT_DECAY)))
            .build();

        let crops = VALIDATION_CROPS.min(u64::from(steps) * u64::from(batch));
        let validation = |parameters: &[Tensor<2>]| run.validation(parameters, &examples.validation, crops);
        report(Report { step: state.step, loss: None, validation: validation(&parameters) });
        let bar = progress(Some(steps.into()), "steps").with_position(state.step.into());
        let (end, mut losses) = (steps.min(self.pause_at.unwrap_or(steps)), Vec::new());
        for step in state.step + 1..=end {
            let crops = u64::from(step) * u64::from(batch)..u64::from(step + 1) * u64::from(batch);
            let shards = run.in_shards((&examples.training, seed), crops, |batch| run.gradients(&parameters, batch));
            let loss = shards.iter().map(|(loss, _)| loss).sum::<f32>() / batch as f32;
            ensure!(loss.is_finite(), "the loss is not a number at step {step}; start again with a lower --rate");
            losses.push(loss);
            let done = (f64::from(step) - 0.5) / f64::from(steps);
            let rate = rate * (done / WARMING).min((1.0 - done) / COOLING).min(1.0);
            parameters.par_iter_mut().zip(&mut momenta).enumerate().for_each(|(layer, (own, momentum))| {
                let gradients = shards.iter().map(|(_, gradients)| gradients[layer].clone());
                let gradient = gradients.reduce(|sum, other| sum + other).expect("a batch has a crop");
                *momentum = momentum.clone() * MOMENTUM + gradient.clone();
                *own = muon.step(rate, own.clone(), momentum.clone() * MOMENTUM + gradient, None).0;
            });
            bar.inc(1);
            if step % self.report_every == 0 || step == end {
                let tensors = parameters.iter().chain(&momenta).cloned().map(values).collect();
                Checkpoint { step, tensors }.save(&self.checkpoint(), &identity)?;
                let loss = Some(losses.iter().sum::<f32>() / losses.len() as f32);
                bar.suspend(|| report(Report { step, loss, validation: validation(&parameters) }));
                losses.clear();
            }
        }
        weights(design, &parameters)?.save(&self.output)?;
        if end == steps {
            std::fs::remove_file(self.checkpoint())?;
        }
        Ok(())
    }
}
