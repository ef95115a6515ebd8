//! `spikeglow pattern`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::Size;
use crate::cli::common::{grid_counts, numbers, refuse_overwriting};
use crate::io::extension;
use crate::thermal::Galvo;

pub fn with_laser_warning(help: &str) -> String {
    format!(
        "The green lasers that this method was published with, of 150 mW and 1 W, harm eyes, by reflection too. \
         spikeglow drives no hardware: it only reads and writes files.\n\n{help}"
    )
}

/// Write timed volts, as time,vx,vy, for your own DAQ to steer the laser with
#[derive(clap::Subcommand)]
#[command(after_help = with_laser_warning("Example:\n  spikeglow pattern dots --galvo galvo.json --dots-per-frame 4 -o dots.csv"))]
pub enum Command {
    /// An uneven grid for calibrate galvo, which can't be taken for its mirror image
    #[command(after_help = with_laser_warning("Example:\n  spikeglow pattern grid --vx -2,2 --vy -1.5,1.5 -o grid.csv"))]
    Grid {
        /// The first mirror's lowest and highest volts
        #[arg(long, value_name = "LOW,HIGH", value_parser = numbers::<2>, allow_hyphen_values = true)]
        vx: [f32; 2],
        /// The second mirror's
        #[arg(long, value_name = "LOW,HIGH", value_parser = numbers::<2>, allow_hyphen_values = true)]
        vy: [f32; 2],
        /// Dots in a row, and rows
        #[arg(long, value_name = "CxR", value_parser = grid_counts, default_value = "7x5")]
        grid: Size,
        #[command(flatten)]
        log: Log,
    },
    /// Dots to track: evenly spread, away from recent ones, and inside the calibrated range
    #[command(after_help = with_laser_warning("Example:\n  spikeglow pattern dots --galvo galvo.json --dots-per-frame 4 --frames 1800 -o dots.csv"))]
    Dots {
        /// From calibrate galvo
        #[arg(long, value_name = "NAME.json")]
        galvo: PathBuf,
        /// In frames
        #[arg(long, visible_alias = "length", default_value_t = 900)]
        frames: u32,
        #[command(flatten)]
        log: Log,
    },
}

#[derive(clap::Args)]
pub struct Log {
    /// Dots a frame, which share its time equally
    #[arg(long, value_name = "K", default_value_t = 2)]
    dots_per_frame: u32,
    /// NAME.csv
    #[arg(short, long)]
    output: PathBuf,
}

impl Command {
    pub fn run(self) -> Result<()> {
        let (Self::Grid { log, .. } | Self::Dots { log, .. }) = &self;
        let Log { dots_per_frame, output } = log;
        ensure!(extension(output) == "csv", "can't save a pattern as {output:?}; end the name in .csv");
        let pattern = match &self {
            Self::Grid { vx, vy, grid, .. } => {
                let range = [0, 1].map(|end| [vx[end], vy[end]].map(f64::from));
                Galvo::calibration_grid(*grid, range, *dots_per_frame)?
            }
            Self::Dots { galvo, frames, .. } => {
                refuse_overwriting(galvo, output)?;
                Galvo::load(galvo)?.pattern(*frames, *dots_per_frame)?
            }
        };
        pattern.write(output)?;
        log::info!("wrote {} dots to {output:?}", pattern.rows().len());
        Ok(())
    }
}
