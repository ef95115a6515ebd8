//! `spikeglow flow`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use image::DynamicImage;
use rayon::prelude::*;

use crate::cli::common::{Compute, picture_at, refuse_overwriting};
use crate::io::{Draft, OpenOptions, OutputKind, Recording, extension, read_picture, write_flo, write_picture};
use crate::{Encoding, Engine, Levels, Settings, Tone, flow_between};

/// Estimate dense optical flow between two pictures, or two instants of a recording
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spikeglow flow first.png second.png -o motion.flo
  spikeglow flow car.dat --size 400x250 --from 100 --to 109 -o motion.png")]
pub struct Args {
    /// The first picture, or a recording
    first: PathBuf,
    /// The second picture
    #[arg(required_unless_present = "from", conflicts_with = "from")]
    second: Option<PathBuf>,
    /// NAME.flo, or a picture where hue is direction and saturation is speed
    #[arg(short, long)]
    output: PathBuf,
    /// The frame of a recording that the flow starts from
    #[arg(long, requires = "to", value_name = "FRAME")]
    from: Option<u64>,
    /// The frame that it points to
    #[arg(long, requires = "from", value_name = "FRAME")]
    to: Option<u64>,
    #[command(flatten, next_help_heading = "Input")]
    open: OpenOptions,
}

/// Instants of a recording, as the pictures that its flow is estimated on.
pub fn instants(
    engine: &Engine,
    recording: &mut Recording,
    frames: impl IntoIterator<Item = u64>,
) -> Result<Vec<DynamicImage>> {
    let tone = Tone { gains: [Levels::measure(recording, recording.cfa()?)?.gain(); 3], gamma: 2.2 };
    let settings = Settings { encoding: Encoding::U16(tone), ..Settings::default() };
    frames.into_iter().map(|frame| picture_at(engine, recording, frame, settings.clone())).collect()
}

impl Args {
    pub fn run(self, compute: &Compute) -> Result<()> {
        let as_picture = OutputKind::of(&self.output).is_ok_and(|kind| kind == OutputKind::Picture);
        ensure!(
            as_picture || extension(&self.output) == "flo",
            "can't save a flow as {:?}; use .flo, .png, .tiff or .jpg",
            self.output
        );
        [&self.first].into_iter().chain(&self.second).try_for_each(|input| refuse_overwriting(input, &self.output))?;
        Draft::new(&self.output)?;
        let engine = Engine::new(compute.backend)?;
        let pictures = match &self.second {
            Some(second) => {
                [&self.first, second].into_par_iter().map(|path| read_picture(path)).collect::<Result<_, _>>()?
            }
            None => {
                let mut recording = Recording::open(&self.first, &self.open)?;
                instants(&engine, &mut recording, self.from.into_iter().chain(self.to))?
            }
        };
        let flow = flow_between(&engine, &pictures[0], &pictures[1])?;
        compute.announce(&engine);
        Ok(if as_picture {
            write_picture(&self.output, &flow.to_picture().into())
        } else {
            write_flo(&self.output, &flow)
        }?)
    }
}
