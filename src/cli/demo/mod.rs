//! `spikeglow demo`

mod spikes;
mod thermal;

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::cli::common::Compute;

/// Reconstruct simulated spikes and track simulated thermal dots with each method, and write pictures to look at
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spikeglow demo -o demo/")]
pub struct Args {
    /// The folder for the pictures
    #[arg(short, long, default_value = "demo")]
    output: PathBuf,
}

impl Args {
    pub fn run(self, compute: &Compute) -> Result<()> {
        let folder = &self.output;
        std::fs::create_dir_all(folder)
            .with_context(|| format!("can't make the folder {folder:?}; choose another with -o"))?;
        let engine = compute.engine()?;
        spikes::run(&engine, folder)?;
        thermal::run(&engine, folder)?;
        let folder = folder.display();
        Ok(writeln!(stdout(), "\nPictures are in {folder}; start with before-after.png and thermal-tracks.png")?)
    }
}
