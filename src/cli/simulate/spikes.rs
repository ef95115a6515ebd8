//! `spikeglow simulate spikes`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cli::common::{Compute, progress, refuse_overwriting};
use crate::io::{Draft, Sidecar, extension, simulated_truths, truth_folder, write_image};
use crate::sim::{Footage, Shoot, SpikeSensor};
use crate::{Engine, ImageLayout, Orientation};

/// Record a moving photo, a folder of frames or a video with a simulated spike camera
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "\
Writes NAME.dat, its sidecar NAME.json, and true images as NAME.truth/FRAME.png.

Examples:
  spikeglow simulate spikes photo.jpg --size 400x250 --pan 0.3,0.1 -o clip.dat
  spikeglow simulate spikes video.mp4 --spacing 40 --length 2000 --reset zero -o clip.dat
  spikeglow simulate spikes frames/ --cfa none --photons 200 --gain-spread 0.02 -o noisy.dat"
)]
pub struct Spikes {
    /// A photo, a folder of numbered pictures, or a video
    input: PathBuf,
    /// NAME.dat
    #[arg(short, long)]
    output: PathBuf,
    #[command(flatten)]
    shoot: Shoot,
}

impl Spikes {
    pub fn run(self, compute: &Compute) -> Result<()> {
        let Self { input, output, shoot } = &self;
        ensure!(extension(output) == "dat", "can't save spikes as {output:?}; end the name in .dat");
        let (mut draft, old_truths) = (Draft::new(output)?, simulated_truths(output)?);
        let replaced = [output.clone(), output.with_extension("json"), truth_folder(output)];
        replaced
            .iter()
            .chain(old_truths.iter().map(|(_, path)| path))
            .try_for_each(|path| refuse_overwriting(input, path))?;
        let foreign = replaced[1].exists() && matches!(Sidecar::beside(output), Ok(None));
        ensure!(!foreign, "{:?} is not a sidecar, and one would replace it; choose another output", replaced[1]);

        let engine = Engine::new(compute.backend)?;
        let film = shoot.film(&engine, Footage::open(input)?)?;
        let sensor @ SpikeSensor { cfa, light, .. } = film.sensor;
        compute.announce(&engine);

        // True images wait beside the draft until the recording is whole.
        let (mut new_truths, bar) = (Vec::new(), progress(film.length, "frames"));
        film.record(|frame, bits, truth| {
            draft.append(bits)?;
            if let Some(truth) = truth {
                let path = draft.path().with_file_name(format!("{frame:06}.png"));
                write_truth(&path, &sensor, &truth)?;
                new_truths.push(path);
            }
            bar.inc(1);
            Ok(())
        })?;
        drop(bar);
        replace_truths(&replaced[2], &old_truths, &new_truths)
            .with_context(|| format!("can't write {:?}", replaced[2]))?;
        let (width, height) = (sensor.size.width(), sensor.size.height());
        Sidecar { width, height, cfa, orientation: Orientation::Flip, light: Some(light) }.write_beside(output)?;
        Ok(draft.commit()?)
    }
}

fn write_truth(path: &Path, sensor: &SpikeSensor, truth: &[f32]) -> crate::Result<()> {
    let samples: Vec<u16> = truth.iter().map(|value| (value * 65535.0 + 0.5) as u16).collect();
    let layout = ImageLayout { size: sensor.size, channels: sensor.cfa.channels(), sample_bytes: 2 };
    write_image(path, layout, bytemuck::cast_slice(&samples))
}

/// The truths of a recording that is being replaced would be wrong for the new one.
fn replace_truths(folder: &Path, old: &[(u64, PathBuf)], new: &[PathBuf]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    old.iter().try_for_each(|(_, path)| std::fs::remove_file(path))?;
    new.iter().try_for_each(|path| std::fs::rename(path, folder.join(path.file_name().unwrap_or_default())))
}
