//! `spikeglow calibrate spikes`

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::Calibration;
use crate::cli::common::{progress, refuse_overwriting, warn_of_damage};
use crate::io::{Draft, OpenOptions, Recording, extension};

/// Measure each pixel's gain and dark current, and find stuck pixels
#[derive(clap::Args)]
#[command(after_help = "\
Record 2,000 frames or more of each, with the light at about 0.4 spikes a frame.

Example:
  spikeglow calibrate spikes --dark capped.dat --flat wall.dat --size 400x250 -o camera.npz
  spikeglow reconstruct car.dat --calibration camera.npz -o car.mp4")]
pub struct Args {
    /// A recording with the lens capped
    #[arg(long)]
    dark: PathBuf,
    /// A recording of an even, steady light
    #[arg(long)]
    flat: PathBuf,
    /// NAME.npz
    #[arg(short, long)]
    output: PathBuf,
    #[command(flatten, next_help_heading = "Input")]
    open: OpenOptions,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let Self { dark, flat, output, open } = self;
        ensure!(extension(&output) == "npz", "can't save a calibration as {output:?}; end the name in .npz");
        [&dark, &flat].into_iter().try_for_each(|input| refuse_overwriting(input, &output))?;
        Draft::new(&output)?;
        let mut flat = Recording::open(&flat, &open)?;
        // A dark recording shows too little to tell its own layout.
        let cfa = flat.cfa()?;
        let mut dark = Recording::open_like(&dark, &open, &flat)?;
        let bar = progress(dark.length().zip(flat.length()).map(|(dark, flat)| dark + flat), "frames");
        let calibration = Calibration::measure(&mut dark, &mut flat, cfa, |frames| bar.inc(frames))?;
        drop(bar);
        [&dark, &flat].into_iter().for_each(warn_of_damage);
        calibration.save(&output)?;

        let working: Vec<_> =
            calibration.gain().iter().zip(calibration.dark()).filter(|(gain, _)| **gain > 0.0).collect();
        let mean = |term: fn(f32, f32) -> f32| {
            working.iter().map(|(gain, dark)| f64::from(term(**gain, **dark))).sum::<f64>() / working.len() as f64
        };
        let (spread, stuck) =
            (100.0 * mean(|gain, _| (gain - 1.0).powi(2)).sqrt(), calibration.gain().len() - working.len());
        Ok(writeln!(
            stdout(),
            "gain spread {spread:.1}%, dark current {:.5} spikes a frame, {stuck} stuck pixels",
            mean(|_, dark| dark)
        )?)
    }
}
