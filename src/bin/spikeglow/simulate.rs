//! `spikeglow simulate`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::{DynamicImage, Rgb32FImage};
use spikeglow::io::{Draft, Sidecar, extension, numbered_files, read_picture, write_picture};
use spikeglow::sim::{Motion, MovingPhoto, Noise, Reset, SpikeCamera, SpikeSensor};
use spikeglow::{Cfa, Engine, Frames, Orientation, Size};

use crate::common::{Compute, numbers, progress, refuse_overwriting};

/// Make a seeded recording, with its ground truth
#[derive(clap::Subcommand)]
pub enum Command {
    Spikes(Spikes),
}

impl Command {
    pub fn run(self, compute: &Compute) -> Result<()> {
        let Self::Spikes(spikes) = self;
        spikes.run(compute)
    }
}

/// Record a moving photo, or a folder of frames, with a simulated spike camera
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "\
Writes NAME.dat, its sidecar NAME.json, and true images as NAME.truth/FRAME.png.

Examples:
  spikeglow simulate spikes photo.jpg --size 400x250 --pan 0.3,0.1 -o clip.dat
  spikeglow simulate spikes frames/ --cfa none --photons 200 --gain-spread 0.02 -o noisy.dat"
)]
pub struct Spikes {
    /// A photo, or a folder with one picture for each spike frame
    input: PathBuf,
    /// NAME.dat
    #[arg(short, long)]
    output: PathBuf,
    /// The sensor's size; it sees the middle of the input, pixel for pixel [default: the input's]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// The sensor's colour pattern
    #[arg(long, default_value = "rggb")]
    cfa: Cfa,
    /// How many frames to record [default: 129 of a photo, or all of a folder]
    #[arg(long, visible_alias = "frames", value_parser = clap::value_parser!(u64).range(1..))]
    length: Option<u64>,
    /// Frames whose true image is saved: N, A:B or A:B:STEP [default: the middle one]
    #[arg(long, value_name = "FRAMES")]
    truth: Option<Frames>,
    /// Spikes a frame at white
    #[arg(long, default_value_t = 0.8)]
    light: f32,
    /// What a pixel keeps when it fires
    #[arg(long, default_value = "keep")]
    reset: Reset,
    /// One seed gives one stream
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten, next_help_heading = "A photo's motion, in each frame")]
    motion: MotionArgs,
    #[command(flatten, next_help_heading = "Noise")]
    noise: Noise,
}

#[derive(clap::Args)]
struct MotionArgs {
    /// Pixels to the right and down
    #[arg(long, value_parser = numbers::<2>, default_value = "0.25,0.1", value_name = "X,Y", allow_hyphen_values = true)]
    pan: [f32; 2],
    /// Degrees clockwise
    #[arg(long, default_value_t = 0.0)]
    turn: f32,
    /// Growth, such as 0.001
    #[arg(long, default_value_t = 0.0)]
    zoom: f32,
}

struct Scene {
    size: Size,
    length: u64,
    frame: Box<dyn FnMut(u64) -> Result<Rgb32FImage>>,
}

impl Spikes {
    fn photo(&self) -> Result<Scene> {
        let MotionArgs { pan, turn, zoom } = self.motion;
        ensure!(turn.is_finite() && zoom.abs() <= 0.1, "--turn takes a number, and --zoom one from -0.1 to 0.1");
        let photo = read_picture(&self.input)?;
        let (size, length) = (self.size.map_or_else(|| Size::of(&photo), Ok)?, self.length.unwrap_or(129));
        let photo = MovingPhoto::new(&photo, size, Motion { pan, turn: turn.to_radians(), zoom });
        Ok(Scene { size, length, frame: Box::new(move |frame| Ok(photo.at(frame as f32 - (length / 2) as f32))) })
    }

    fn folder(&self) -> Result<Scene> {
        let files = numbered_files(&self.input, &["png", "jpg", "jpeg", "tif", "tiff", "bmp", "pgm", "ppm"])?;
        let first = files
            .first()
            .with_context(|| format!("{:?} holds no pictures; give a photo or a folder of frames", self.input))?;
        let own = Size::of(&read_picture(first)?)?;
        let (size, length) = (self.size.unwrap_or(own), self.length.unwrap_or(files.len() as u64));
        ensure!(length <= files.len() as u64, "{:?} holds only {} frames; lower --length", self.input, files.len());
        let frame = move |frame: u64| {
            let (path, picture) = (&files[frame as usize], read_picture(&files[frame as usize])?);
            ensure!(
                Size::of(&picture)? == own,
                "{path:?} is {}, and the first frame {own}; use frames of one size",
                Size::of(&picture)?
            );
            Ok(if size == own {
                picture.into_rgb32f()
            } else {
                MovingPhoto::new(&picture, size, Motion::default()).at(0.0)
            })
        };
        Ok(Scene { size, length, frame: Box::new(frame) })
    }

    fn run(self, compute: &Compute) -> Result<()> {
        let Self { cfa, light, reset, noise, seed, ref output, .. } = self;
        ensure!(extension(output) == "dat", "can't save spikes as {output:?}; end the name in .dat");
        let truth_folder = output.with_extension("truth");
        [output, &truth_folder].into_iter().try_for_each(|output| refuse_overwriting(&self.input, output))?;
        let mut scene = if self.input.is_dir() { self.folder() } else { self.photo() }?;
        let truths = self.truth.map_or_else(|| Frames::only(scene.length / 2), Ok)?.within(scene.length)?;
        let sensor = SpikeSensor { size: scene.size, cfa, light, reset, noise, seed };
        let engine = Engine::new(compute.backend)?;
        let (mut camera, mut draft) = (SpikeCamera::new(&engine, sensor)?, Draft::new(output)?);
        compute.announce(&engine);

        // Truths join the recording only once it is whole.
        let drafts = tempfile::Builder::new().prefix(".spikeglow-").tempdir_in(output.parent().unwrap_or(output))?;
        let mut truths = truths.iter().peekable();
        for frame in progress(Some(scene.length), "frames").wrap_iter(0..scene.length) {
            let view = (scene.frame)(frame)?;
            draft.append(&camera.expose(&view)?)?;
            if truths.next_if_eq(&frame).is_some() {
                write_picture(&drafts.path().join(format!("{frame:06}.png")), &truth_picture(&sensor, &view))?;
            }
        }
        replace_truths(drafts.path(), &truth_folder).with_context(|| format!("can't write {truth_folder:?}"))?;
        let (width, height) = (scene.size.width(), scene.size.height());
        Sidecar { width, height, cfa, orientation: Orientation::Flip, light: Some(light) }.write_beside(output)?;
        Ok(draft.commit()?)
    }
}

fn truth_picture(sensor: &SpikeSensor, view: &Rgb32FImage) -> DynamicImage {
    let samples: Vec<u16> = sensor.truth(view).iter().map(|value| (value * 65535.0).round() as u16).collect();
    let layout = spikeglow::ImageLayout { size: sensor.size, channels: sensor.cfa.channels(), sample_bytes: 2 };
    spikeglow::io::picture_of(layout, bytemuck::cast_slice(&samples))
}

/// The truths of a recording that is being replaced would be wrong for the new one.
fn replace_truths(drafts: &Path, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let is_truth = |path: &PathBuf| {
        path.file_stem().is_some_and(|stem| stem.len() >= 6 && stem.to_string_lossy().parse::<u64>().is_ok())
    };
    numbered_files(folder, &["png"])?.into_iter().filter(is_truth).try_for_each(std::fs::remove_file)?;
    for draft in drafts.read_dir()? {
        let draft = draft?;
        std::fs::rename(draft.path(), folder.join(draft.file_name()))?;
    }
    Ok(())
}
