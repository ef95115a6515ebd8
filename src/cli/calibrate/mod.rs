//! `spikeglow calibrate`

mod camera;
mod galvo;
mod spikes;

pub use camera::Board;

/// Measure a spike sensor's faults, a thermal camera's lens, or where a galvo points
#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  spikeglow calibrate spikes --dark capped.dat --flat wall.dat --size 400x250 -o camera.npz
  spikeglow calibrate camera views/ --grid 4x3 --pitch 0.09 -o camera.yaml
  spikeglow calibrate galvo grid.tiff --dots grid.csv --camera camera.yaml -o galvo.json")]
pub enum Command {
    Spikes(spikes::Args),
    Camera(camera::Args),
    Galvo(galvo::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Spikes(args) => args.run(),
            Self::Camera(args) => args.run(),
            Self::Galvo(args) => args.run(),
        }
    }
}
