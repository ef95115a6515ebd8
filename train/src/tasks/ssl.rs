//! `ssl`, which trains on spikes alone.

mod design;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rand::RngExt;
use rand_pcg::Pcg64Mcg;
use spikeglow::io::{OpenOptions, Recording, numbered_files};
use spikeglow::nn::Task;
use spikeglow::{Cfa, Engine, Frames, Method, Reconstructor, Settings, Size};

use super::prepare;
use crate::design::Design;
use crate::examples::{Example, Examples, generator};
use crate::scenes::{CLIP_FRAMES, CLIP_SIDE, Photos};

/// Examples that are cut from each labelled frame of a recording.
const PARTS: u32 = 3;

/// Train the network of --method ssl on a folder of recordings, with no ground truth
#[derive(Clone, Debug, clap::Args)]
pub struct Ssl {
    /// A folder of recordings from one kind of camera, or one recording [default: simulated clips, with --cfa]
    recordings: Option<PathBuf>,
    /// Photos to make simulated scenes of, beside procedural ones
    #[arg(long, value_name = "FOLDER", conflicts_with = "recordings")]
    photos: Option<PathBuf>,
    /// The method whose images are the labels
    #[arg(long, default_value = "guided")]
    labels: Method,
    /// Frames to label, spread over the recordings, or clips to simulate; each takes 5.5 MB
    #[arg(long, default_value_t = 400, value_parser = clap::value_parser!(u32).range(2..=100_000))]
    samples: u32,
    #[command(flatten, next_help_heading = "Input")]
    open: OpenOptions,
    #[command(flatten, next_help_heading = "Network")]
    pub sizes: design::Sizes,
}

impl Ssl {
    /// So many random parts of each of some frames.
    fn examples(
        &self,
        engine: &Engine,
        recording: &mut Recording,
        frames: Frames,
        parts: u32,
        random: &mut Pcg64Mcg,
    ) -> Result<Vec<Example>> {
        let (layout, cfa) = (recording.layout(), recording.cfa()?);
        let (task, channels, mut labels) = (Task::Ssl { colour: cfa != Cfa::None }, cfa.channels(), Vec::new());
        let settings = Settings { method: self.labels, cfa, frames, ..Settings::default() };
        Reconstructor::new(engine, layout, &settings)?.run(recording, |images| {
            labels.extend(images.rates()?.map(|(frame, rates)| (frame, rates.into_owned())));
            anyhow::Ok(())
        })?;
        let sides = [layout.size.width(), layout.size.height()];
        let size = Size::new(sides[0].min(CLIP_SIDE).into(), sides[1].min(CLIP_SIDE).into())?;
        let (mut spikes, mut examples) = (vec![0; task.input()[0] as usize * layout.bytes()], Vec::new());
        for (frame, label) in labels {
            recording.read(frame - u64::from(task.input()[0] / 2), &mut spikes)?;
            for _ in 0..parts {
                let [left, top] = sides.map(|side| random.random_range(0..=side.saturating_sub(CLIP_SIDE)) & !1);
                let pixels =
                    || (top..top + size.height()).flat_map(|y| (left..left + size.width()).map(move |x| (x, y)));
                let bits = spikes.chunks(layout.bytes()).flat_map(|frame| {
                    pixels()
                        .map(|(x, y)| layout.bit(x, y))
                        .map(|bit| f32::from(frame[bit / 8] >> (bit % 8) & 1) - Task::USUAL_RATE)
                });
                let label = &label;
                let plane =
                    |channel| pixels().map(move |(x, y)| label[((y * sides[0] + x) * channels + channel) as usize]);
                let wanted: Vec<_> = (0..channels).flat_map(plane).collect();
                // Dim recordings count as much as bright ones.
                let white = (2.2 * wanted.iter().sum::<f32>() / wanted.len() as f32).clamp(0.05, 1.0);
                let wanted: Vec<_> = wanted.iter().map(|rate| rate / white).collect();
                let mut example = Example::new(size, &bits.collect::<Vec<_>>(), &wanted, |_| task.gain() / white);
                example.red = [[0, 0], [1, 0], [0, 1], [1, 1]]
                    .into_iter()
                    .find(|&[x, y]| cfa.channel_at(x, y) == 0)
                    .unwrap_or_default();
                examples.push(example);
            }
        }
        Ok(examples)
    }

    fn simulated(&self, seed: u64) -> Result<(bool, Vec<Vec<Example>>)> {
        let cfa = self.open.cfa.context("give a folder of recordings, or --cfa rggb or --cfa none to simulate some")?;
        let (photos, middle) = (Photos::read(self.photos.as_deref())?, u64::from(CLIP_FRAMES / 2));
        let groups = prepare(self.samples, |engine, index| {
            let random = &mut generator(seed, "clip", index.into());
            let mut recording = photos.clip(random, cfa)?.record(engine)?;
            self.examples(engine, &mut recording, Frames::new(middle - 25, Some(middle + 26), 25)?, 1, random)
        })?;
        Ok((cfa != Cfa::None, groups))
    }

    fn recorded(&self, path: &Path, seed: u64) -> Result<(bool, Vec<Vec<Example>>)> {
        let files = if path.is_dir() { numbered_files(path, &["dat", "npy", "npz"])? } else { vec![path.into()] };
        let reach = u64::from(Task::Ssl { colour: false }.input()[0] / 2);
        // Each file's options, so that its content is judged once, and its frames with a whole window.
        let mut spans: Vec<(&PathBuf, OpenOptions, u64)> = Vec::new();
        for file in &files {
            let mut recording = Recording::open(file, &self.open)?;
            ensure!(file.is_file(), "{file:?} can't be read twice; give a file");
            let (cfa, length) = (recording.cfa()?, recording.count_frames()?);
            ensure!(
                length > 2 * reach,
                "{file:?} has {length} frames, and training needs {}; move it away",
                2 * reach + 1
            );
            if let Some((other, ..)) =
                spans.iter().find(|(_, open, _)| (open.cfa == Some(Cfa::None)) != (cfa == Cfa::None))
            {
                anyhow::bail!("one of {other:?} and {file:?} is grey, and the other colour; train on each kind alone");
            }
            spans.push((
                file,
                OpenOptions { size: Some(recording.layout().size), cfa: Some(cfa), ..self.open.clone() },
                length - 2 * reach,
            ));
        }
        let total: u64 = spans.iter().map(|(.., frames)| frames).sum();
        ensure!(total > 0, "{path:?} holds no .dat, .npy or .npz recordings; give a folder that does");
        let count = total.min(self.samples.into());
        let groups = prepare(count as u32, |engine, index| {
            let mut frame = (2 * u64::from(index) + 1) * total / (2 * count);
            let holds =
                |(.., frames): &&(_, _, u64)| frame.checked_sub(*frames).inspect(|rest| frame = *rest).is_none();
            let (file, open, _) = spans.iter().find(holds).expect("the frame is below the total");
            let random = &mut generator(seed, "parts", index.into());
            self.examples(engine, &mut Recording::open(file, open)?, Frames::only(frame + reach)?, PARTS, random)
        })?;
        Ok((spans[0].1.cfa != Some(Cfa::None), groups))
    }

    pub fn prepare(&self, seed: u64) -> Result<(Design, Examples)> {
        self.sizes.design(true)?;
        let (colour, groups) = match &self.recordings {
            Some(path) => self.recorded(path, seed)?,
            None => self.simulated(seed)?,
        };
        Ok((self.sizes.design(colour)?, Examples::split(groups)?))
    }
}
