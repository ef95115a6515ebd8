//! `spikeglow reconstruct`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::cli::common::{Compute, Tuning, numbers, progress, refuse_overwriting, warn_of_damage};
use crate::io::{Crop, Evidence, OpenOptions, Output, OutputKind, OutputOptions, Recording, Sheet, read_flo};
use crate::{Encoding, FlowPlanes, FlowSource, Frames, Guided, Levels, Method, Reconstructor, Settings, Side, Tone};

/// Turn a spike recording into images
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spikeglow reconstruct car.dat -o car.mp4
  spikeglow reconstruct toy.dat --cfa bggr --white-balance auto --frames 500 --bits 16 -o toy.png
  spikeglow reconstruct car.dat --method tfi,fusion --crop 100,50,200,150 -o compared/
  spikeglow reconstruct spikes.npy --packed time --frames 0:200:10 -o rates.npy
  camera | spikeglow reconstruct - --size 400x250 -o - | viewer")]
pub struct Args {
    /// A .dat, .npy or .npz file, a folder of numbered .dat files, or - for standard input
    input: PathBuf,
    /// NAME.npy for rates; NAME.png, .tiff or .jpg; FOLDER/ for pictures; NAME.mp4, .mkv or .gif; or - for raw frames
    #[arg(short, long)]
    output: PathBuf,
    /// How spikes become images; several, with commas between, go side by side
    #[arg(long, default_values_t = [Method::default()], value_delimiter = ',')]
    method: Vec<Method>,
    /// N, A:B or A:B:STEP, counted from 0, and without B itself [default: all]
    #[arg(long, allow_hyphen_values = true)]
    frames: Option<Frames>,
    /// Keep only a rectangle, from the top left
    #[arg(long, value_name = "X,Y,W,H")]
    crop: Option<Crop>,
    #[command(flatten)]
    tuning: Tuning,
    /// Frames computed together, up to 32: more for throughput, fewer for latency [default: to suit the back end]
    #[arg(long)]
    batch: Option<u32>,
    #[command(flatten, next_help_heading = "Input")]
    open: OpenOptions,
    #[command(flatten, next_help_heading = "Pictures and video")]
    look: Look,
    #[command(flatten)]
    formats: OutputOptions,
    #[command(flatten, next_help_heading = "guided")]
    guided: GuidedArgs,
}

#[derive(Clone, Copy)]
enum WhiteBalance {
    Auto,
    Gains([f32; 3]),
}

fn white_balance(text: &str) -> Result<WhiteBalance, String> {
    if text == "auto" { Ok(WhiteBalance::Auto) } else { numbers(text).map(WhiteBalance::Gains) }
}

#[derive(clap::Args)]
struct Look {
    /// What rates are multiplied by, so that 1 is white [default: one value for the whole recording]
    #[arg(long, allow_negative_numbers = true)]
    gain: Option<f32>,
    /// The screen's gamma
    #[arg(long, default_value_t = 2.2, allow_negative_numbers = true)]
    gamma: f32,
    /// A further gain for each colour, or auto to make the mean colour grey
    #[arg(long, value_parser = white_balance, value_name = "auto|R,G,B", default_value = "1,1,1")]
    white_balance: WhiteBalance,
    /// Bits in a sample
    #[arg(long, visible_alias = "depth", default_value = "8", value_parser = ["8", "16"])]
    bits: String,
}

impl Look {
    fn encoding(&self, recording: &mut Recording) -> Result<Encoding> {
        let (gain, balance) = match (self.gain, self.white_balance) {
            (Some(gain), WhiteBalance::Gains(balance)) => (gain, balance),
            (gain, balance) => {
                let levels = Levels::measure(recording, recording.cfa()?)?;
                let balance = if let WhiteBalance::Gains(gains) = balance { gains } else { levels.balance() };
                (gain.unwrap_or(levels.gain()), balance)
            }
        };
        log::debug!("gain {gain}, white balance {balance:?}");
        let tone = Tone { gains: balance.map(|balance| balance * gain), gamma: self.gamma };
        Ok(if self.bits == "8" { Encoding::U8(tone) } else { Encoding::U16(tone) })
    }
}

#[derive(clap::Args)]
pub struct GuidedArgs {
    /// Estimate a flow on each colour, and average the three
    #[arg(long)]
    per_colour_flow: bool,
    /// Estimate a flow to every frame of the window
    #[arg(long)]
    per_frame_flow: bool,
    /// Your own flows to 9 frames before and 9 after: two .flo files, or two folders of FRAME.flo, such as 000120.flo
    #[arg(long, num_args = 2, value_names = ["BEFORE", "AFTER"], conflicts_with_all = ["per_colour_flow", "per_frame_flow"], action = clap::ArgAction::Set)]
    flow: Vec<PathBuf>,
}

impl GuidedArgs {
    pub fn settings(self, methods: &[Method]) -> Result<Guided> {
        let unused = !self.per_colour_flow && !self.per_frame_flow && self.flow.is_empty();
        ensure!(
            unused || methods.contains(&Method::Guided),
            "the flow options are for guided alone; add --method guided"
        );
        let flow = match <[PathBuf; 2]>::try_from(self.flow) {
            Ok([before, after]) => FlowSource::Given(Arc::new(move |frame, side| {
                let path: &Path = if side == Side::Before { &before } else { &after };
                if path.is_dir() { read_flo(&path.join(format!("{frame:06}.flo"))) } else { read_flo(path) }
            })),
            Err(_) if self.per_frame_flow => FlowSource::PerFrame,
            Err(_) => FlowSource::Linear,
        };
        let planes = if self.per_colour_flow { FlowPlanes::PerColour } else { FlowPlanes::Together };
        Ok(Guided { flow, planes, ..Guided::default() })
    }
}

impl Args {
    pub fn run(self, compute: &Compute) -> Result<()> {
        let kind = OutputKind::of(&self.output)?;
        let inputs = [&self.input].into_iter().chain(&self.tuning.calibration).chain(&self.guided.flow);
        // Pictures may go into the folder that the spikes are in.
        inputs.filter(|_| kind != OutputKind::Folder).try_for_each(|input| refuse_overwriting(input, &self.output))?;
        let open = || {
            let mut recording = Recording::open(&self.input, &self.open)?;
            let (cfa, frames) = (recording.cfa()?, self.frames.unwrap_or(Frames::ALL));
            let frames = recording.length().map_or(Ok(frames), |length| frames.within(length))?;
            let encoding =
                if kind == OutputKind::Array { Encoding::Rates } else { self.look.encoding(&mut recording)? };
            anyhow::Ok((recording, cfa, frames, encoding))
        };
        let (engine, (mut recording, cfa, frames, encoding)) = compute.engine_during(open)?;
        let guided = self.guided.settings(&self.method)?;
        let settings =
            Settings { cfa, frames, guided, encoding, batch: self.batch, ..self.tuning.settings(&self.method)? };

        let reconstructor = Reconstructor::new(&engine, recording.layout(), &settings)?;
        let mut sheet = Sheet::new(reconstructor.image_layout(), self.crop, &settings.methods())?;
        let mut output = Output::create(&self.output, sheet.layout(), frames.count(), &self.formats)?;
        compute.announce(&engine);
        if recording.findings().size == Evidence::Content {
            let (size, assumed) = (recording.layout().size, self.open.orient.is_none());
            log::info!(
                "found {size} frames{}",
                if assumed { ", and took the bottom row as the first; see --orient" } else { "" }
            );
        }
        let bar = progress(frames.count(), "images");
        reconstructor.run(&mut recording, |images| {
            sheet.add(images, |frame, image| output.write(frame, image).map(|()| bar.inc(1)))
        })?;
        drop(bar);
        output.finish()?;
        warn_of_damage(&recording);
        Ok(())
    }
}
