//! A spike recording of a moving photo, a folder of frames or a video.

use std::path::Path;

use image::DynamicImage;

use super::interpolate::Between;
use super::spike_sensor::SpikeCamera;
use super::view::{View, view_of};
use super::{Motion, MovingPhoto, Noise, Reset, SpikeSensor};
use crate::error::{bad_input, require};
use crate::io::{VideoReader, extension, numbered_files, numbers, read_picture};
use crate::{Cfa, Engine, Frames, Result, Size};

const PICTURES: [&str; 8] = ["png", "jpg", "jpeg", "tif", "tiff", "bmp", "pgm", "ppm"];

type Sequence<T> = Box<dyn Iterator<Item = Result<T>>>;

/// What a simulated camera looks at.
pub enum Footage {
    /// One picture, which is moved.
    Photo(DynamicImage),
    /// So many pictures, by default one for each spike frame.
    Pictures(Sequence<DynamicImage>, u64),
    /// A video, whose length shows only at its end.
    Video(Sequence<DynamicImage>),
}

impl Footage {
    /// Opens a photo, a folder of numbered pictures, or a video.
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            let files = numbered_files(path, &PICTURES)?;
            require!(!files.is_empty(), "{path:?} holds no pictures; give a photo, a video or a folder of frames");
            let count = files.len() as u64;
            Ok(Self::Pictures(Box::new(files.into_iter().map(|path| read_picture(&path))), count))
        } else if PICTURES.contains(&&*extension(path)) {
            read_picture(path).map(Self::Photo)
        } else {
            Ok(Self::Video(Box::new(VideoReader::open(path)?)))
        }
    }
}

/// How to record [`Footage`]: the options of `spikeglow simulate spikes`.
#[derive(clap::Args)]
pub struct Shoot {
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
    views: Sequence<Box<dyn View>>,
    length: Option<u64>,
    /// The frames that are the input's own, where others are made up.
    given: Option<Frames>,
}

/// A recording that is about to be made.
pub struct SpikeFilm {
    /// What records it.
    pub sensor: SpikeSensor,
    /// Its frames, unless that depends on a video's end.
    pub length: Option<u64>,
    camera: SpikeCamera,
    views: Sequence<Box<dyn View>>,
    truths: Frames,
}

impl Shoot {
    /// Checks the options against the footage, and sets up the camera.
    pub fn film(&self, engine: &Engine, footage: Footage) -> Result<SpikeFilm> {
        let Scene { views, length, given } = match footage {
            Footage::Photo(photo) => self.photo(&photo)?,
            Footage::Video(frames) => self.sequence(engine, frames, self.spacing.unwrap_or(32))?,
            Footage::Pictures(frames, count) => {
                let spacing = self.spacing.unwrap_or(1);
                let all = count.saturating_sub(1) * u64::from(spacing) + 1;
                Scene { length: self.length.or(Some(all)), ..self.sequence(engine, frames, spacing)? }
            }
        };
        let truths = self.truth.or(given).map_or_else(|| Frames::only(length.unwrap_or(0) / 2), Ok)?;
        length.map(|length| truths.within(length)).transpose()?;
        let mut views = views.take(length.unwrap_or(u64::MAX) as usize);
        let empty = || bad_input!("the input holds no frames; give a photo, a video or a folder of frames");
        let first = views.next().ok_or_else(empty)??;
        let Self { cfa, light, reset, noise, seed, .. } = *self;
        let sensor = SpikeSensor { size: first.size(), cfa, light, reset, noise, seed };
        let views = Box::new([Ok(first)].into_iter().chain(views));
        Ok(SpikeFilm { camera: SpikeCamera::new(engine, sensor)?, sensor, length, views, truths })
    }

    fn photo(&self, photo: &DynamicImage) -> Result<Scene> {
        let MotionArgs { pan, turn, zoom } = self.motion;
        require!(turn.is_finite() && zoom.abs() <= 0.1, "--turn takes a number, and --zoom one from -0.1 to 0.1");
        require!(self.spacing.is_none(), "--spacing is for a video or a folder; a photo moves by --pan");
        let (size, length) = (self.size.map_or_else(|| Size::of(photo), Ok)?, self.length.unwrap_or(129));
        let photo = MovingPhoto::new(photo, size, Motion { pan, turn: turn.to_radians(), zoom });
        let views = (0..length).map(move |frame| Ok(Box::new(photo.view(frame as f32 - (length / 2) as f32)) as _));
        Ok(Scene { views: Box::new(views), length: Some(length), given: None })
    }

    fn sequence(&self, engine: &Engine, frames: Sequence<DynamicImage>, spacing: u32) -> Result<Scene> {
        let (engine, wanted, mut own, mut previous) = (engine.clone(), self.size, None, None);
        let mut leading_to = move |index: usize, frame: DynamicImage| {
            let (size, first) = (Size::of(&frame)?, *own.get_or_insert(Size::of(&frame)?));
            require!(
                size == first,
                "the input's frame {index} is {size}, and its first {first}; use frames of one size"
            );
            let frame = match wanted.filter(|wanted| *wanted != size) {
                Some(wanted) => MovingPhoto::new(&frame, wanted, Motion::default()).at(0.0).into(),
                None => frame,
            };
            let before = if spacing > 1 { previous.replace(frame.clone()) } else { None };
            let between = before.map(|before| Between::new(&engine, &before, &frame)).transpose()?;
            let made_up = (1..spacing).map_while(move |k| Some(between.as_ref()?.at(k as f32 / spacing as f32)));
            Ok(made_up.map(|view| Box::new(view) as _).chain([view_of(frame)]))
        };
        let views = frames.enumerate().flat_map(move |(index, frame)| -> Sequence<_> {
            match frame.and_then(|frame| leading_to(index, frame)) {
                Ok(views) => Box::new(views.map(Ok)),
                Err(error) => Box::new([Err(error)].into_iter()),
            }
        });
        let given = (spacing > 1).then(|| Frames::new(0, None, spacing.into())).transpose()?;
        Ok(Scene { views: Box::new(views), length: self.length, given })
    }
}

impl SpikeFilm {
    /// Hands `sink` each frame's index, its bytes in a plain `.dat` file, and its true image if that is wanted.
    pub fn record(mut self, mut sink: impl FnMut(u64, &[u8], Option<Vec<f32>>) -> Result<()>) -> Result<()> {
        let (mut wanted, mut recorded) = (self.truths.iter().peekable(), 0);
        while let views = self.views.by_ref().take(self.camera.batch).collect::<Result<Vec<_>>>()?
            && !views.is_empty()
        {
            for (view, frame) in views.iter().zip(self.camera.expose(&views)?) {
                let truth = wanted.next_if_eq(&recorded).map(|_| self.sensor.truth(&view.picture()));
                sink(recorded, &frame, truth)?;
                recorded += 1;
            }
        }
        require!(
            self.length.is_none_or(|length| length == recorded),
            "the input gives only {recorded} frames; lower --length"
        );
        self.truths.within(recorded).map(drop)
    }
}
