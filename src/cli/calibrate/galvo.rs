//! `spikeglow calibrate galvo`

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::cli::common::refuse_overwriting;
use crate::cli::pattern::with_laser_warning;
use crate::io::{Draft, LogUnit, ProjectionLog, ThermalVideo, extension};
use crate::thermal::{Camera, Direction, GalvoFit};

/// Fit the map between a galvo's volts and the camera's pixels
#[derive(clap::Args)]
#[command(after_help = with_laser_warning("\
Project the dots on a flat, matt surface at the working distance, and keep the camera still.

Example:
  spikeglow pattern grid --vx -2,2 --vy -1.5,1.5 -o grid.csv
  spikeglow calibrate galvo grid.tiff --dots grid.csv --camera camera.yaml -o galvo.json"))]
pub struct Args {
    /// A thermal picture of the dots, or a video in which they appear
    frames: PathBuf,
    /// Their log, with the columns time,vx,vy
    #[arg(long, value_name = "LOG.csv")]
    dots: PathBuf,
    /// The lens, from calibrate camera. The output keeps a copy
    #[arg(long, value_name = "NAME.yaml")]
    camera: Option<PathBuf>,
    /// Which way the dot moves as vx and vy rise, such as right,down. For one picture of a regular grid
    #[arg(long, value_name = "VX,VY", value_parser = axes)]
    axes: Option<[Direction; 2]>,
    /// The array in a .npz, where several could be the frames
    #[arg(long)]
    key: Option<String>,
    /// NAME.json
    #[arg(short, long)]
    output: PathBuf,
}

fn axes(text: &str) -> Result<[Direction; 2], &'static str> {
    let ways: Option<Vec<_>> = text.split(',').map(|way| Direction::from_str(way.trim(), true).ok()).collect();
    ways.and_then(|ways| ways.try_into().ok()).ok_or("give two of right, left, down and up, such as right,down")
}

impl Args {
    pub fn run(self) -> Result<()> {
        let Self { frames, dots, camera, axes, key, output } = self;
        ensure!(extension(&output) == "json", "can't save a galvo as {output:?}; end the name in .json");
        [&frames, &dots].into_iter().chain(&camera).try_for_each(|input| refuse_overwriting(input, &output))?;
        Draft::new(&output)?;
        let (log, camera) =
            (ProjectionLog::read_preferring(&dots, LogUnit::Volts)?, camera.as_deref().map(Camera::load).transpose()?);
        let mut video = ThermalVideo::open(&frames, key.as_deref())?;
        let GalvoFit { galvo, logged, found, residual, axes } = GalvoFit::measure(&mut video, &log, camera, axes)?;
        galvo.save(&output)?;

        let (mut out, [low, high]) = (stdout().lock(), galvo.range());
        writeln!(out, "{found} of {logged} dots found, {residual:.3} px RMS")?;
        for (axis, name) in ["vx", "vy"].into_iter().enumerate() {
            let way = format!("{:?}", axes[axis]).to_lowercase();
            writeln!(out, "{name} from {:.3} to {:.3} V moves the dot {way}", low[axis], high[axis])?;
        }
        Ok(())
    }
}
