//! `spikeglow calibrate`

mod camera;
mod spikes;

/// Measure a spike sensor's faults, a thermal camera's lens, or where a galvo points
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  spikeglow calibrate spikes --dark capped.dat --flat wall.dat --size 400x250 -o camera.npz
  spikeglow calibrate camera views/ --grid 4x3 --pitch 0.09 -o camera.yaml")]
pub enum Command {
    Spikes(spikes::Args),
    Camera(camera::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Spikes(args) => args.run(),
            Self::Camera(args) => args.run(),
        }
    }
}
