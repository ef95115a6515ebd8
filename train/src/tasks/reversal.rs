//! The `net` reversal, which trains on pairs of frames from a still camera.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;
use spikeglow::io::{ProjectionLog, Samples, ThermalVideo};
use spikeglow::nn::{CountRange, Task};
use spikeglow::sim::{CameraPath, Material, ThermalScene};
use spikeglow::thermal::{self, Aim, TrackSettings, TrackedFrame, Tracker};
use spikeglow::{Engine, Size};

use super::{channels, prepare};
use crate::design::Design;
use crate::examples::{Example, Examples, generator};

const STEPS: u32 = 3;
/// Pairs that are kept of a simulated video, and of the user's, at each step.
const SIMULATED_PAIRS: u64 = 8;
const RECORDED_PAIRS: u64 = 40;
/// Pixels by which G's dots are jittered, and the speed that adds to that, as a moving scene would carry them away.
const JITTER: f32 = 1.0;
const JITTER_SPEED: f32 = 2.0;

/// Train the network of --reversal net on thermal video from a still camera
#[derive(Clone, Debug, clap::Args)]
pub struct Reversal {
    /// Videos from a camera on a tripod [default: simulated ones]
    videos: Vec<PathBuf>,
    /// Each video's projection log, in the same order
    #[arg(long, value_name = "CSV")]
    dots: Vec<PathBuf>,
    /// The galvo's calibration, for logs in volts
    #[arg(long, value_name = "JSON", requires = "dots")]
    galvo: Option<PathBuf>,
    /// Videos to simulate; each takes 12 MB
    #[arg(long, default_value_t = 90, conflicts_with = "videos", value_parser = clap::value_parser!(u32).range(2..=10_000))]
    scenes: u32,
    /// Channels at half resolution, and half those at a quarter
    #[arg(long, default_value = "16", value_parser = channels)]
    width: u32,
    /// Convolutions at a quarter of the resolution
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u32).range(0..=16))]
    depth: u32,
}

/// Frames as the tracker has them: in counts above the fixed pattern.
struct Pair {
    size: Size,
    earlier: Vec<f32>,
    later: Vec<f32>,
    heatmap: Vec<f32>,
    step: u64,
}

/// About `count` pairs, evenly spread.
fn pairs(
    engine: &Engine,
    video: &mut ThermalVideo,
    mut aims: Vec<Aim>,
    step: u64,
    count: u64,
    random: &mut Pcg64Mcg,
) -> Result<Vec<Pair>> {
    for aim in &mut aims {
        let deviation = JITTER + JITTER_SPEED * (-aim.time).rem_euclid(step as f64) as f32;
        aim.place = aim.place.map(|at| at + deviation * random.sample::<f32, _>(StandardNormal));
    }
    let reversal = thermal::Reversal::None;
    let settings =
        TrackSettings { step, reversal, keep_heatmap: true, keep_reversed: true, ..TrackSettings::default() };
    let (size, mut pairs, mut last, mut spacing) = (video.size(), Vec::new(), None, 1);
    Tracker::new(engine, size, Some(aims), &settings)?.run(video, |tracked: TrackedFrame| {
        let (frame, later) = (tracked.frame, tracked.reversed.unwrap_or_default());
        if let Some((_, earlier)) = last.replace((frame, later.clone())).filter(|(before, _)| before + step == frame) {
            pairs.push((
                frame / step,
                Pair { size, earlier, later, heatmap: tracked.heatmap.unwrap_or_default(), step },
            ));
        }
        // The length may be unknown, so the pairs are thinned as they come.
        spacing *= 1 + u64::from(2 * pairs.len() as u64 > 3 * count);
        pairs.retain(|(index, _)| index % spacing == 0);
        anyhow::Ok(())
    })?;
    Ok(pairs.into_iter().map(|(_, pair)| pair).collect())
}

impl Reversal {
    fn simulated(&self, engine: &Engine, seed: u64, index: u32) -> Result<Vec<Vec<Pair>>> {
        let random = &mut generator(seed, "scene", index.into());
        let scene = ThermalScene {
            size: Size::new(256, 256)?,
            frames: 100,
            seed: random.random(),
            material: *[Material::Carpet, Material::Wood, Material::Wall, Material::Plastic]
                .choose(random)
                .expect("there are four"),
            texture: random.random_range(-0.1f64..0.05).max(0.0),
            dots_per_frame: random.random_range(1..=2),
            power: random.random_range(0.5..1.3),
            field: random.random_range(0.6..1.0),
            path: CameraPath::Still,
            noise: random.random_range(2.0..5.0),
            ..ThermalScene::default()
        };
        let mut video = ThermalVideo::from_samples(
            scene.size,
            Samples::Counts(scene.film()?.flat_map(|frame| frame.counts).collect()),
        );
        Ok(vec![pairs(
            engine,
            &mut video,
            scene.aims().collect(),
            (1 + index % STEPS).into(),
            SIMULATED_PAIRS,
            random,
        )?])
    }

    /// Each pair is a group of its own, so that one video is enough to validate on.
    fn recorded(&self, engine: &Engine, seed: u64, index: u32) -> Result<Vec<Vec<Pair>>> {
        let (which, step) = ((index / STEPS) as usize, (1 + index % STEPS).into());
        let mut video = ThermalVideo::open(&self.videos[which], None)?;
        let aims = ProjectionLog::aims_for(&video, &self.dots[which], self.galvo.as_deref())?;
        let pairs =
            pairs(engine, &mut video, aims, step, RECORDED_PAIRS, &mut generator(seed, "jitter", index.into()))?;
        Ok(pairs.into_iter().map(|pair| vec![pair]).collect())
    }

    pub fn design(&self, range: CountRange) -> Design {
        Design::u_net(Task::Reversal(range), self.width, 2 * self.width, self.depth)
    }

    pub fn prepare(&self, seed: u64) -> Result<(Design, Examples)> {
        ensure!(self.videos.len() == self.dots.len(), "each video needs its log; give --dots once for each");
        let groups = match self.videos.len() as u32 {
            0 => prepare(self.scenes, |engine, index| self.simulated(engine, seed, index))?,
            videos => prepare(videos * STEPS, |engine, index| self.recorded(engine, seed, index))?,
        };
        let groups: Vec<_> = groups.into_iter().flatten().collect();
        let mut counts: Vec<f32> = groups.iter().flatten().flat_map(|pair| &pair.later).copied().collect();
        ensure!(!counts.is_empty(), "the video has no two good frames in a row; record a longer one");
        let last = (counts.len() - 1) as f64;
        let [low, high] = [0.00001, 99.999]
            .map(|percent| *counts.select_nth_unstable_by((percent / 100.0 * last) as usize, f32::total_cmp).1);
        let range = CountRange::around(low, high);
        let ([gain, offset], task) = (range.line(), Task::Reversal(range));
        let example = |Pair { size, earlier, later, heatmap, step }| {
            let constant = std::iter::repeat_n(Task::CONSTANT_A_FRAME * step as f32, size.pixels());
            let inputs: Vec<_> =
                later.iter().map(|count| count * gain + offset).chain(heatmap).chain(constant).collect();
            // A tenth of the range is the figure's peak, as most changes are far smaller than a fresh dot.
            let wanted: Vec<_> =
                earlier.iter().zip(&later).map(|(earlier, later)| (earlier - later) / task.gain()).collect();
            Example::new(size, &inputs, &wanted, |_| 1.0)
        };
        let groups = groups.into_iter().map(|group| group.into_iter().map(example).collect());
        Ok((self.design(range), Examples::split(groups.collect())?))
    }
}
