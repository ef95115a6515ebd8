//! `spikeglow simulate`

mod spikes;
mod thermal;

use crate::cli::common::Compute;

/// Make a seeded recording, with its ground truth
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  spikeglow simulate spikes photo.jpg -o clip.dat
  spikeglow simulate thermal -o carpet/")]
pub enum Command {
    Spikes(spikes::Spikes),
    Thermal(thermal::Thermal),
}

impl Command {
    pub fn run(self, compute: &Compute) -> anyhow::Result<()> {
        match self {
            Self::Spikes(spikes) => spikes.run(compute),
            Self::Thermal(thermal) => thermal.run(),
        }
    }
}
