//! `net`, which trains on simulated ground truth.

use std::path::PathBuf;

use anyhow::Result;
use rand::RngExt;
use spikeglow::nn::{NetInputs, Task, mirror, net_inputs};
use spikeglow::{Cfa, Engine, Size};

use super::{channels, planes, prepare};
use crate::design::Design;
use crate::examples::{Example, Examples, generator};
use crate::scenes::{CLIP_FRAMES, Photos};

/// Grey truths are up to this much sharper than what the sensor saw. So are those of the field's grey data sets, whose
/// spikes come from interpolated frames.
const SOFTEST: f32 = 0.16;

/// Train the network of --method net, for grey and colour, on simulated clips
#[derive(Clone, Debug, clap::Args)]
pub struct Net {
    /// Photos to make scenes of, beside procedural ones
    #[arg(long, value_name = "FOLDER")]
    photos: Option<PathBuf>,
    /// Clips to simulate; each takes 3.5 MB
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(2..=100_000))]
    clips: u32,
    /// Channels at half resolution
    #[arg(long, default_value = "48", value_parser = channels)]
    width: u32,
    /// Channels at a quarter of the resolution
    #[arg(long, default_value = "64", value_parser = channels)]
    deep_width: u32,
    /// Convolutions there
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(0..=16))]
    depth: u32,
}

/// Undoes a blur that gives this share of each pixel to each of its four neighbours.
fn sharpened(image: &[f32], size: Size, softness: f32) -> Vec<f32> {
    let at = |x: isize, y: isize| image[mirror(y, size.height()) * size.width() as usize + mirror(x, size.width())];
    let pixels = (0..size.height() as isize).flat_map(|y| (0..size.width() as isize).map(move |x| (x, y)));
    let bend = |x, y| 4.0 * at(x, y) - at(x - 1, y) - at(x + 1, y) - at(x, y - 1) - at(x, y + 1);
    pixels.map(|(x, y)| (at(x, y) + softness * bend(x, y)).clamp(0.0, 1.0)).collect()
}

fn examples(engine: &Engine, photos: &Photos, seed: u64, index: u32) -> Result<Vec<Example>> {
    let random = &mut generator(seed, "clip", index.into());
    let clip = photos.clip(random, if index % 4 == 3 { Cfa::None } else { Cfa::Rggb })?;
    // Now and then the recording's ends, where a keyframe has only one side.
    let (middle, last) = (CLIP_FRAMES / 16, CLIP_FRAMES / 8);
    let keys = match random.random_range(0..16) {
        0 => [random.random_range(0..3), middle, middle + 2],
        1 => [middle - 2, middle, last - random.random_range(0..3)],
        _ => [middle - 2, middle, middle + 2],
    };
    let (size, light, softness) = (clip.sensor.size, clip.sensor.light, random.random_range(0.0..SOFTEST));
    let example = |(NetInputs { features, bases }, key): (NetInputs, u32)| {
        let truth = clip.sensor.truth(&clip.view(8.0 * key as f32 - 1.0));
        let truth = if clip.sensor.cfa == Cfa::None { sharpened(&truth, size, softness) } else { truth };
        let (truth, (colours, roots)) =
            (planes(&truth, clip.sensor.cfa.channels() as usize), bases.split_at(3 * size.pixels()));
        let wanted: Vec<_> =
            colours.iter().zip(truth.iter().cycle()).map(|(base, truth)| truth - base / light).collect();
        let mut example = Example::new(size, &features, &wanted, |pixel| Task::Net.gain() * roots[pixel] / light);
        // So that a decibel counts about the same in every image.
        example.weight = 1.0 / (wanted.iter().map(|error| error * error).sum::<f32>() / wanted.len() as f32 + 1e-4);
        example
    };
    Ok(net_inputs(engine, &mut clip.record(engine)?, &keys)?.into_iter().zip(keys).map(example).collect())
}

impl Net {
    pub fn design(&self) -> Design {
        Design::u_net(Task::Net, self.width, self.deep_width, self.depth)
    }

    pub fn prepare(&self, seed: u64) -> Result<(Design, Examples)> {
        let photos = Photos::read(self.photos.as_deref())?;
        Ok((
            self.design(),
            Examples::split(prepare(self.clips, |engine, index| examples(engine, &photos, seed, index))?)?,
        ))
    }
}
