//! A simulated spike camera.

use fearless_simd::prelude::*;
use image::Rgb32FImage;
use rand::{RngExt, SeedableRng};
use rand_distr::{Poisson, StandardNormal};
use rand_pcg::Pcg64Mcg;
use rayon::prelude::*;

use super::view::{Row, View, blank_row};
use crate::engine::{Buffer, Recorder};
use crate::error::require;
use crate::kernels::spike::fire::{self, THRESHOLD};
use crate::kernels::vector::{Ints, LANES, Vectors, store, vectorised};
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
    ///
    /// ```
    /// use spikeglow::sim::{Motion, MovingPhoto, SpikeSensor, sample_photo};
    /// use spikeglow::{Backend, Cfa, Engine};
    ///
    /// let sensor = SpikeSensor::ideal("64x48".parse()?, Cfa::Rggb);
    /// let scene = MovingPhoto::new(&sample_photo(), sensor.size, Motion { pan: [0.3, 0.1], ..Motion::default() });
    /// let bytes = sensor.record(&Engine::new(Backend::Cpu)?, 100, |frame| scene.at(frame as f32))?;
    /// assert_eq!(bytes.len(), 100 * 64 * 48 / 8);
    /// # Ok::<_, spikeglow::Error>(())
    /// ```
    pub fn record(&self, engine: &Engine, frames: u64, mut scene: impl FnMut(u64) -> Rgb32FImage) -> Result<Vec<u8>> {
        let mut camera = SpikeCamera::new(engine, *self)?;
        Ok((0..frames)
            .map(|frame| camera.expose(&[Box::new(scene(frame))]))
            .collect::<Result<Vec<_>>>()?
            .concat()
            .concat())
    }
}

/// A pixel's rate is `gain * light + dark`.
#[derive(Clone, Copy)]
struct Response {
    gain: f32,
    dark: f32,
}

/// Frames that are exposed together read the scene and the sensor's pattern from memory once.
const MOST_TOGETHER: usize = 16;
const PIXELS_TOGETHER: usize = 8 << 20;

/// A [`SpikeSensor`] at work. One seed gives one stream, on any back end.
pub struct SpikeCamera {
    /// The most frames that `expose` takes.
    pub batch: usize,
    sensor: SpikeSensor,
    recorder: Recorder,
    /// In stored order, like all that follows.
    responses: Vec<Response>,
    /// The shot noise of each row, so that threads don't change it.
    generators: Vec<Pcg64Mcg>,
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
        let batch = (PIXELS_TOGETHER / padded).clamp(1, MOST_TOGETHER);
        let (mut recorder, charge) = (Recorder::new(engine)?, engine.buffer(padded)?);
        recorder.upload(&charge, &(0..padded).map(|_| random.random_range(0..THRESHOLD)).collect::<Vec<_>>());
        Ok(Self {
            generators: (0..size.height).map(|_| Pcg64Mcg::from_rng(&mut random)).collect(),
            light: engine.buffer(batch * padded)?,
            bits: engine.buffer(batch * padded / 32)?,
            batch,
            sensor,
            recorder,
            responses,
            charge,
        })
    }

    /// Gathers a frame's light from each scene in turn, and gives those frames of a plain `.dat` file.
    pub fn expose(&mut self, scenes: &[Box<dyn View>]) -> Result<Vec<Vec<u8>>> {
        let SpikeSensor { size, cfa, reset, noise, .. } = self.sensor;
        let (width, padded) = (size.width as usize, self.charge.len());
        let mut pages = self.recorder.pages_for(&self.light)?;
        let mut rows: Vec<Vec<_>> = (0..size.height).map(|_| Vec::new()).collect();
        for (scene, frame) in scenes.iter().zip(bytemuck::cast_slice_mut(&mut pages).chunks_mut(padded)) {
            let (seen, (gathered, padding)) = (scene.size(), frame.split_at_mut(size.pixels()));
            require!(seen == size, "a frame of {seen} doesn't fit a sensor of {size}; use frames of one size");
            padding.fill(0);
            rows.iter_mut().zip(gathered.chunks_mut(width)).for_each(|(frames, row)| frames.push(row));
        }
        let rows = rows.into_par_iter().zip(self.responses.par_chunks(width)).zip(&mut self.generators);
        rows.enumerate().for_each_init(
            || (blank_row(size), vec![0.0; width.next_multiple_of(LANES)]),
            |(colours, rates), (row, ((frames, responses), random))| {
                let y = size.height - 1 - row as u32;
                for (scene, gathered) in scenes.iter().zip(frames) {
                    scene.draw(y, colours);
                    respond(colours, cfa, y, responses, rates);
                    if let Some(photons) = noise.photons {
                        for rate in &mut rates[..width] {
                            *rate =
                                Poisson::new(*rate * photons).map_or(0.0, |poisson| random.sample(poisson) / photons);
                        }
                    }
                    to_charge(rates, gathered);
                }
            },
        );
        let (words, frames) = (padded / 32, scenes.len());
        self.recorder.upload_pages(&self.light, pages, 4 * padded * frames);
        let fire =
            fire::Fire { words: words as u32, frames: frames as u32, keep_excess: (reset == Reset::Keep).into() };
        self.recorder.run(fire, fire::Buffers { light: &self.light, charge: &self.charge, bits: &self.bits });
        let (bits, bytes) = (self.recorder.download(&self.bits)?, FrameLayout::plain(size).bytes());
        Ok(bits.chunks(words).take(frames).map(|frame| bytemuck::cast_slice(frame)[..bytes].to_vec()).collect())
    }
}

fn to_charge(rates: &[f32], gathered: &mut [i32]) {
    vectorised!(simd => {
        for (gathered, rates) in gathered.chunks_mut(LANES).zip(rates.chunks(LANES)) {
            let light: Ints<_> = (simd.floats(rates, 0) * THRESHOLD as f32 + 0.5).to_int();
            match gathered.first_chunk_mut() {
                Some(whole) => light.store_array(whole),
                None => gathered.copy_from_slice(&light.as_slice()[..gathered.len()]),
            }
        }
    })
}

/// The spikes a frame that the pixels of row `y` gather from its colours.
fn respond(colours: &Row, cfa: Cfa, y: u32, responses: &[Response], rates: &mut [f32]) {
    let [red, green, blue] = colours;
    let [even, odd] = [0, 1].map(|x| &colours[cfa.channel_at(x, y)]);
    vectorised!(simd => {
        if cfa == Cfa::None {
            for (((rate, red), green), blue) in rates.iter_mut().zip(red).zip(green).zip(blue) {
                *rate = luma([*red, *green, *blue]);
            }
        } else {
            for x in (0..rates.len()).step_by(LANES) {
                store(rates, x, simd.parity(0).select(simd.floats(even, x), simd.floats(odd, x)));
            }
        }
        for (rate, response) in rates.iter_mut().zip(responses) {
            // NaN gives no light.
            let own = response.gain * *rate + response.dark;
            *rate = if own > 0.0 { own.min(16.0) } else { 0.0 };
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;
    use crate::sim::{Motion, MovingPhoto, sample_photo};

    #[test]
    fn frames_that_are_exposed_together_are_those_exposed_alone() -> Result<()> {
        let noise = Noise { photons: Some(50.0), gain_spread: 0.1, ..Noise::default() };
        let sensor = SpikeSensor { noise, ..SpikeSensor::ideal(Size::new(75, 33)?, Cfa::Rggb) };
        let scene = MovingPhoto::new(&sample_photo(), sensor.size, Motion { pan: [0.4, 0.2], ..Motion::default() });
        let engine = Engine::new(Backend::Cpu)?;
        let mut camera = SpikeCamera::new(&engine, sensor)?;
        let views: Vec<_> = (0..20).map(|frame| Box::new(scene.view(frame as f32)) as _).collect();
        let together = views.chunks(camera.batch).map(|views| camera.expose(views)).collect::<Result<Vec<_>>>()?;
        assert!(together.concat().concat() == sensor.record(&engine, 20, |frame| scene.at(frame as f32))?);
        Ok(())
    }
}
