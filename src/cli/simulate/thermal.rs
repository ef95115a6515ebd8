//! `spikeglow simulate thermal`

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::cli::common::progress;
use crate::io::{Draft, NpyStack, ProjectionLog};
use crate::sim::{Pose, ThermalScene};
use crate::thermal::Sighting;

/// Film a surface that a laser paints with dots, with a simulated thermal camera
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "\
Writes frames.npy, the projection log dots.csv, camera.yaml, true-tracks.csv and true-poses.csv.

Examples:
  spikeglow simulate thermal -o carpet/
  spikeglow simulate thermal --material plastic --path still --dots-per-frame 4 -o still/
  spikeglow simulate thermal --material wall --stuck 0.001 --freeze-every 100 --texture 0.05 -o hard/"
)]
pub struct Thermal {
    /// The folder to write in
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    #[command(flatten)]
    scene: ThermalScene,
}

impl Thermal {
    pub fn run(self) -> Result<()> {
        let Self { output, scene } = self;
        let film = scene.film()?;
        let paths = ["frames.npy", "dots.csv", "camera.yaml", "true-tracks.csv", "true-poses.csv"];
        let paths = paths.map(|name| output.join(name));
        let [frames, log, camera, tracks, poses] = &paths;
        // A real recording has the same names, but no truth.
        if let Some(taken) = paths.iter().find(|path| path.exists() && !(tracks.exists() && poses.exists())) {
            bail!("{taken:?} is not from a simulation, and one would replace it; choose another folder");
        }
        std::fs::create_dir_all(&output)
            .with_context(|| format!("can't make the folder {output:?}; choose another"))?;

        let mut frames = NpyStack::<u16>::create(frames, scene.size, 1)?;
        let (mut tracks, mut poses) = (Draft::new(tracks)?, Draft::new(poses)?);
        // These two are written last, when a refusal would leave a mix of two runs.
        [log, camera].into_iter().try_for_each(|path| Draft::new(path).map(drop))?;
        tracks.append(b"track,frame,x,y\n")?;
        poses.append(b"frame,x,y,z,qw,qx,qy,qz\n")?;
        let mut sightings = 0;
        for frame in progress(Some(scene.frames), "frames").wrap_iter(film) {
            frames.push(bytemuck::cast_slice(&frame.counts))?;
            let row = |&Sighting { track, frame, place: [x, y], .. }: &_| format!("{track},{frame},{x:.3},{y:.3}\n");
            tracks.append(frame.sightings.iter().map(row).collect::<String>().as_bytes())?;
            let Pose { position, rotation } = frame.pose;
            let numbers: String = position.iter().chain(&rotation).map(|number| format!(",{number:.9}")).collect();
            poses.append(format!("{}{numbers}\n", frame.index).as_bytes())?;
            sightings += frame.sightings.len();
        }
        ProjectionLog::of_aims(&scene.aims().collect::<Vec<_>>()).write(log)?;
        scene.camera().save(camera)?;
        frames.finish()?;
        [tracks, poses].into_iter().try_for_each(Draft::commit)?;
        log::info!("wrote {} frames to {output:?}, with {} dots and {sightings} sightings", scene.frames, scene.dots());
        Ok(())
    }
}
