//! A simulated spike camera.

use image::Rgb32FImage;
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use crate::engine::{Buffer, Recorder};
use crate::error::require;
use crate::kernels::spike::fire::{self, THRESHOLD};
use crate::metrics::luma;
use crate::{Cfa, Engine, FrameLayout, Result, Size};

/// What a pixel keeps when it fires.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Reset {
    /// The charge above the threshold, as in the field's data sets
    #[default]
    Keep,
    /// Nothing
    Zero,
}

/// A sensor's faults. The default has none.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Noise {
    /// Shot noise, as photons in a spike; 200 is typical, and fewer are noisier
    #[arg(long)]
    pub photons: Option<f32>,
    /// The mean dark current in spikes a frame; each pixel has from 0 to twice that
    #[arg(long, default_value_t = 0.0, value_name = "RATE")]
    pub dark_current: f32,
    /// The standard deviation of the pixels' gains, such as 0.02
    #[arg(long, default_value_t = 0.0, value_name = "SHARE")]
    pub gain_spread: f32,
    /// The share of pixels that fire always or never
    #[arg(long, default_value_t = 0.0, value_name = "SHARE")]
    pub stuck: f32,
}

/// A sensor to simulate.
#[derive(Clone, Copy, Debug)]
pub struct SpikeSensor {
    /// Its size.
    pub size: Size,
    /// Its colour pattern.
    pub cfa: Cfa,
    /// Spikes a frame at white.
    pub light: f32,
    /// What a pixel keeps when it fires.
    pub reset: Reset,
    /// Its faults.
    pub noise: Noise,
    /// Decides the fixed pattern, the starting charges and the shot noise.
    pub seed: u64,
}

impl SpikeSensor {
    /// A sensor with no noise, and 0.8 spikes a frame at white.
    pub fn ideal(size: Size, cfa: Cfa) -> Self {
        Self { size, cfa, light: 0.8, reset: Reset::Keep, noise: Noise::default(), seed: 0 }
    }

    /// The true image of a scene: its samples in RGB, or their Rec. 601 luma for a grey sensor.
    pub fn truth(&self, scene: &Rgb32FImage) -> Vec<f32> {
        if self.cfa == Cfa::None { scene.pixels().map(|pixel| luma(pixel.0)).collect() } else { scene.to_vec() }
    }

    /// Records `frames` frames of a scene, as the bytes of a plain `.dat` file.
    pub fn record(&self, engine: &Engine, frames: u64, mut scene: impl FnMut(u64) -> Rgb32FImage) -> Result<Vec<u8>> {
        let mut camera = SpikeCamera::new(engine, *self)?;
        Ok((0..frames).map(|frame| camera.expose(&scene(frame))).collect::<Result<Vec<_>>>()?.concat())
    }
}

/// A pixel's rate is `gain * light + dark`.
#[derive(Clone, Copy)]
struct Response {
    gain: f32,
    dark: f32,
}

/// A [`SpikeSensor`] at work. One seed gives one stream, on any back end.
pub struct SpikeCamera {
    sensor: SpikeSensor,
    recorder: Recorder,
    /// In stored order, like all that follows.
    responses: Vec<Response>,
    /// The shot noise of each row, so that threads don't change it.
    generators: Vec<Pcg64Mcg>,
    gathered: Vec<u32>,
    light: Buffer<u32>,
    charge: Buffer<u32>,
    bits: Buffer<u32>,
}

impl SpikeCamera {
    /// Draws the sensor's fixed pattern and starting charges.
    pub fn new(engine: &Engine, sensor: SpikeSensor) -> Result<Self> {
        let SpikeSensor { size, light, noise: Noise { photons, dark_current, gain_spread, stuck }, .. } = sensor;
        require!(light > 0.0 && light <= 16.0, "a light level of {light} is out of range; use above 0, up to 16");
        require!(photons.is_none_or(|photons| (1.0..=1e6).contains(&photons)), "photons in a spike take 1 to 1000000");
        for (name, value) in [("dark current", dark_current), ("gain spread", gain_spread), ("stuck share", stuck)] {
            require!((0.0..=1.0).contains(&value), "a {name} of {value} is out of range; use 0 to 1");
        }
        let mut random = Pcg64Mcg::seed_from_u64(sensor.seed);
        let response = |_| {
            let gain = (1.0 + gain_spread * random.sample::<f32, _>(StandardNormal)).max(0.0);
            let (dark, fate) = (2.0 * dark_current * random.random::<f32>(), random.random::<f32>());
            match fate < stuck {
                true => Response { gain: 0.0, dark: if fate < stuck / 2.0 { 0.0 } else { 16.0 } },
                false => Response { gain: gain * light, dark },
            }
        };
        let responses = (0..size.pixels()).map(response).collect();
        let padded = size.pixels().next_multiple_of(32);
        let (mut recorder, charge) = (Recorder::new(engine)?, engine.buffer(padded)?);
        recorder.upload(&charge, &(0..padded).map(|_| random.random_range(0..THRESHOLD)).collect::<Vec<_>>());
        Ok(Self {
            generators: (0..size.height).map(|_| Pcg64Mcg::from_rng(&mut random)).collect(),
            gathered: vec![0; padded],
            light: engine.buffer(padded)?,
            bits: engine.buffer(padded / 32)?,
            sensor,
            recorder,
            responses,
            charge,
        })
    }

    /// Gathers one frame's light, and gives that frame of a plain `.dat` file.
    pub fn expose(&mut self, scene: &Rgb32FImage) -> Result<Vec<u8>> {
        let SpikeSensor { size, cfa, reset, noise, .. } = self.sensor;
        require!(
            Size::of(scene)? == size,
            "a frame of {} doesn't fit a sensor of {size}; use frames of one size",
            Size::of(scene)?
        );
        let width = size.width as usize;
        let rows = self.gathered.par_chunks_mut(width).zip(self.responses.par_chunks(width)).zip(&mut self.generators);
        rows.enumerate().for_each(|(row, ((gathered, responses), random))| {
            let y = size.height - 1 - row as u32;
            for (x, (gathered, response)) in (0..).zip(gathered.iter_mut().zip(responses)) {
                let pixel = scene[(x, y)].0;
                let seen = if cfa == Cfa::None { luma(pixel) } else { pixel[cfa.channel_at(x, y)] };
                let mut rate = (response.gain * seen + response.dark).clamp(0.0, 16.0);
                if let Some(photons) = noise.photons {
                    rate = Poisson::new(rate * photons).map_or(0.0, |poisson| random.sample(poisson) / photons);
                }
                *gathered = (rate * THRESHOLD as f32 + 0.5) as u32;
            }
        });
        self.recorder.upload(&self.light, &self.gathered);
        let fire = fire::Fire { words: self.bits.len() as u32, frames: 1, keep_excess: (reset == Reset::Keep).into() };
        self.recorder.run(fire, fire::Buffers { light: &self.light, charge: &self.charge, bits: &self.bits });
        let mut frame: Vec<u8> = bytemuck::pod_collect_to_vec(&self.recorder.download(&self.bits)?);
        frame.truncate(FrameLayout::plain(size).bytes());
        Ok(frame)
    }
}
