//! `spikeglow reconstruct`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use spikeglow::io::{OpenOptions, Output, OutputKind, Recording, read_flo};
use spikeglow::{
    Encoding, Engine, FlowPlanes, FlowSource, Frames, Guided, Levels, Method, Reconstructor, Settings, Side, Tone,
};

use crate::common::{Compute, numbers, progress, refuse_overwriting};

/// Turn a spike recording into images
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spikeglow reconstruct car.dat --size 400x250 -o car/
  spikeglow reconstruct toy.dat --size 1000x1000 --cfa bggr --frames 500 -o toy.png
  spikeglow reconstruct car.dat --size 400x250 --method tfi --frames 0:200:10 -o rates.npy")]
pub struct Args {
    /// The recording
    input: PathBuf,
    /// NAME.npy for rates, NAME.png, .tiff or .jpg for one picture, FOLDER/ for many, or - for raw 8-bit frames
    #[arg(short, long)]
    output: PathBuf,
    /// How spikes become images
    #[arg(long, default_value_t)]
    method: Method,
    /// N, A:B or A:B:STEP, counted from 0, and without B itself [default: all]
    #[arg(long, allow_hyphen_values = true)]
    frames: Option<Frames>,
    /// Frames that tfp and guided use
    #[arg(long, default_value_t = Settings::default().window)]
    window: u32,
    /// Frames computed together, up to 32: more for throughput, fewer for latency [default: to suit the back end]
    #[arg(long)]
    batch: Option<u32>,
    #[command(flatten, next_help_heading = "Input")]
    open: OpenOptions,
    #[command(flatten, next_help_heading = "Pictures")]
    look: Look,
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
}

impl Look {
    fn tone(&self, recording: &mut Recording) -> Result<Tone> {
        let (gain, balance) = match (self.gain, self.white_balance) {
            (Some(gain), WhiteBalance::Gains(balance)) => (gain, balance),
            (gain, balance) => {
                let levels = Levels::measure(recording, recording.cfa())?;
                let balance = if let WhiteBalance::Gains(gains) = balance { gains } else { levels.balance() };
                (gain.unwrap_or(levels.gain()), balance)
            }
        };
        log::debug!("gain {gain}, white balance {balance:?}");
        Ok(Tone { gains: balance.map(|balance| balance * gain), gamma: self.gamma })
    }
}

#[derive(clap::Args)]
struct GuidedArgs {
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
    fn settings(self, method: Method) -> Result<Guided> {
        let unused = !self.per_colour_flow && !self.per_frame_flow && self.flow.is_empty();
        ensure!(unused || method == Method::Guided, "the flow options are for guided alone; add --method guided");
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
        let Self { method, window, batch, .. } = self;
        let kind = OutputKind::of(&self.output)?;
        refuse_overwriting(&self.input, &self.output)?;
        let mut recording = Recording::open(&self.input, &self.open)?;
        let frames = self.frames.unwrap_or(Frames::ALL);
        let frames = recording.length().map_or(Ok(frames), |length| frames.within(length))?;
        let encoding =
            if kind == OutputKind::Array { Encoding::Rates } else { Encoding::U8(self.look.tone(&mut recording)?) };
        let (cfa, guided) = (recording.cfa(), self.guided.settings(method)?);
        let settings = Settings { method, cfa, frames, window, guided, encoding, batch, resident: false };

        let engine = Engine::new(compute.backend)?;
        let reconstructor = Reconstructor::new(&engine, recording.layout(), &settings)?;
        let mut output = Output::create(&self.output, reconstructor.image_layout(), frames.count())?;
        compute.announce(&engine);
        let bar = progress(frames.count(), "images");
        reconstructor.run(&mut recording, |images| {
            bar.inc(images.frames().count() as u64);
            output.write(images)
        })?;
        Ok(output.finish()?)
    }
}
