//! `spikeglow simulate spikes`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::{DynamicImage, Rgb32FImage};
use spikeglow::io::{
    Draft, Sidecar, VideoReader, extension, numbered_files, read_picture, simulated_truths, truth_folder, write_picture,
};
use spikeglow::sim::{Between, Motion, MovingPhoto, Noise, Reset, SpikeCamera, SpikeSensor};
use spikeglow::{Cfa, Engine, Frames, Orientation, Size};

use crate::cli::common::{Compute, numbers, progress, refuse_overwriting};

const PICTURES: [&str; 8] = ["png", "jpg", "jpeg", "tif", "tiff", "bmp", "pgm", "ppm"];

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
    /// The sensor's size; it sees the middle of the input, pixel for pixel [default: the input's]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// The sensor's colour pattern
    #[arg(long, default_value = "rggb")]
    cfa: Cfa,
    /// How many frames to record [default: 129 of a photo, or all there are]
    #[arg(long, visible_alias = "frames", value_parser = clap::value_parser!(u64).range(1..))]
    length: Option<u64>,
    /// Frames whose true image is saved: N, A:B or A:B:STEP [default: the input's own if there are frames between,
    /// or else the middle one]
    #[arg(long, value_name = "FRAMES")]
    truth: Option<Frames>,
    /// Spike frames from one frame of the input to the next, with those between interpolated along the motion
    /// [default: 32 for a video, and 1 for a folder]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    spacing: Option<u32>,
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

/// One view for each spike frame.
struct Scene {
    views: Box<dyn Iterator<Item = Result<Rgb32FImage>>>,
    length: Option<u64>,
    /// The frames that are the input's own, where others are made up.
    given: Option<Frames>,
}

impl Spikes {
    fn photo(&self) -> Result<Scene> {
        let MotionArgs { pan, turn, zoom } = self.motion;
        ensure!(turn.is_finite() && zoom.abs() <= 0.1, "--turn takes a number, and --zoom one from -0.1 to 0.1");
        ensure!(self.spacing.is_none(), "--spacing is for a video or a folder; a photo moves by --pan");
        let photo = read_picture(&self.input)?;
        let (size, length) = (self.size.map_or_else(|| Size::of(&photo), Ok)?, self.length.unwrap_or(129));
        let photo = MovingPhoto::new(&photo, size, Motion { pan, turn: turn.to_radians(), zoom });
        let views = (0..length).map(move |frame| Ok(photo.at(frame as f32 - (length / 2) as f32)));
        Ok(Scene { views: Box::new(views), length: Some(length), given: None })
    }

    fn folder(&self, engine: &Engine) -> Result<Scene> {
        let (files, spacing) = (numbered_files(&self.input, &PICTURES)?, self.spacing.unwrap_or(1));
        ensure!(!files.is_empty(), "{:?} holds no pictures; give a photo, a video or a folder of frames", self.input);
        let all = (files.len() as u64 - 1) * u64::from(spacing) + 1;
        let scene = self.sequence(engine, files.into_iter().map(|path| read_picture(&path)), spacing)?;
        Ok(Scene { length: scene.length.or(Some(all)), ..scene })
    }

    fn sequence(
        &self,
        engine: &Engine,
        frames: impl Iterator<Item = spikeglow::Result<DynamicImage>> + 'static,
        spacing: u32,
    ) -> Result<Scene> {
        let (engine, wanted, mut own, mut previous) = (engine.clone(), self.size, None, None);
        let mut leading_to = move |index: usize, frame: DynamicImage| {
            let (size, first) = (Size::of(&frame)?, *own.get_or_insert(Size::of(&frame)?));
            ensure!(
                size == first,
                "the input's frame {index} is {size}, and its first {first}; use frames of one size"
            );
            let frame =
                wanted.map_or(frame.to_rgb32f(), |size| MovingPhoto::new(&frame, size, Motion::default()).at(0.0));
            let picture = DynamicImage::from(frame.clone());
            let between = previous
                .take()
                .filter(|_| spacing > 1)
                .map(|previous| Between::new(&engine, &previous, &picture))
                .transpose()?;
            previous = Some(picture);
            let made_up = (1..spacing).filter_map(move |k| Some(between.as_ref()?.at(k as f32 / spacing as f32)));
            Ok(made_up.chain([frame]))
        };
        let views = frames.enumerate().flat_map(move |(index, frame)| -> Box<dyn Iterator<Item = _>> {
            match frame.map_err(Into::into).and_then(|frame| leading_to(index, frame)) {
                Ok(views) => Box::new(views.map(Ok)),
                Err(error) => Box::new([Err(error)].into_iter()),
            }
        });
        let given = (spacing > 1).then(|| Frames::new(0, None, spacing.into())).transpose()?;
        Ok(Scene { views: Box::new(views), length: self.length, given })
    }

    pub fn run(self, compute: &Compute) -> Result<()> {
        let Self { cfa, light, reset, noise, seed, ref input, ref output, .. } = self;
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
        let Scene { views, length, given } = match &*extension(input) {
            _ if input.is_dir() => self.folder(&engine),
            format if PICTURES.contains(&format) => self.photo(),
            _ => self.sequence(&engine, VideoReader::open(input)?, self.spacing.unwrap_or(32)),
        }?;
        let truths = self.truth.or(given).map_or_else(|| Frames::only(length.unwrap_or(0) / 2), Ok)?;
        length.map(|length| truths.within(length)).transpose()?;
        let mut views = views.take(length.unwrap_or(u64::MAX) as usize);
        let first = views
            .next()
            .with_context(|| format!("{input:?} holds no frames; give a photo, a video or a folder of frames"))??;
        let sensor = SpikeSensor { size: Size::of(&first)?, cfa, light, reset, noise, seed };
        let mut camera = SpikeCamera::new(&engine, sensor)?;
        compute.announce(&engine);

        // True images wait beside the draft until the recording is whole.
        let (mut wanted, mut new_truths, mut recorded) = (truths.iter().peekable(), Vec::new(), 0);
        for view in progress(length, "frames").wrap_iter([Ok(first)].into_iter().chain(views)) {
            let view = view?;
            draft.append(&camera.expose(&view)?)?;
            if wanted.next_if_eq(&recorded).is_some() {
                let path = draft.path().with_file_name(format!("{recorded:06}.png"));
                write_picture(&path, &truth_picture(&sensor, &view))?;
                new_truths.push(path);
            }
            recorded += 1;
        }
        ensure!(
            length.is_none_or(|length| length == recorded),
            "{input:?} gives only {recorded} frames; lower --length"
        );
        truths.within(recorded)?;
        replace_truths(&replaced[2], &old_truths, &new_truths)
            .with_context(|| format!("can't write {:?}", replaced[2]))?;
        let (width, height) = (sensor.size.width(), sensor.size.height());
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
fn replace_truths(folder: &Path, old: &[(u64, PathBuf)], new: &[PathBuf]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    old.iter().try_for_each(|(_, path)| std::fs::remove_file(path))?;
    new.iter().try_for_each(|path| std::fs::rename(path, folder.join(path.file_name().unwrap_or_default())))
}
