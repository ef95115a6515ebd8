//! Random scenes for a simulated spike camera: dead leaves and photos, in random motion, light and noise.

use std::path::Path;

use anyhow::{Result, ensure};
use image::imageops::{self, FilterType};
use image::{Rgb, Rgb32FImage};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_distr::Exp1;
use rand_pcg::Pcg64Mcg;
use spikeglow::io::{Recording, numbered_files, read_picture};
use spikeglow::metrics::luma;
use spikeglow::sim::{Motion, MovingPhoto, Noise, SpikeSensor};
use spikeglow::{Cfa, Engine, FrameLayout, Size};

pub const CLIP_SIDE: u32 = 144;
pub const CLIP_FRAMES: u32 = 128;
/// Of the still pictures that clips are cut from.
const SIDE: u32 = 224;
/// Larger photos are soft at full size.
const LARGEST_PHOTO: u32 = 1000;

fn log_uniform(random: &mut Pcg64Mcg, low: f32, high: f32) -> f32 {
    random.random_range(low.ln()..high.ln()).exp()
}

pub struct Photos(Vec<Rgb32FImage>);

impl Photos {
    pub fn read(folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else { return Ok(Self(Vec::new())) };
        let files = numbered_files(folder, &["png", "jpg", "jpeg", "tif", "tiff", "bmp", "ppm", "pgm"])?;
        ensure!(!files.is_empty(), "{folder:?} holds no photos; give a folder of PNG or JPEG files");
        let photo = |path| {
            let photo = read_picture(path)?;
            let is_large = photo.width().max(photo.height()) > LARGEST_PHOTO;
            Ok(if is_large { photo.resize(LARGEST_PHOTO, LARGEST_PHOTO, FilterType::CatmullRom) } else { photo }
                .to_rgb32f())
        };
        Ok(Self(files.iter().map(|path| photo(path)).collect::<Result<_>>()?))
    }

    /// A part of a photo, shrunk by a random factor.
    fn part(&self, random: &mut Pcg64Mcg) -> Option<Rgb32FImage> {
        let photo = self.0.choose(random)?;
        let side = ((SIDE as f32 * log_uniform(random, 1.0, 2.2)) as u32).min(photo.width()).min(photo.height());
        let [x, y] = [photo.width(), photo.height()].map(|length| random.random_range(0..=length - side));
        let filter = *[FilterType::Triangle, FilterType::CatmullRom, FilterType::Lanczos3].choose(random)?;
        Some(imageops::resize(&*imageops::crop_imm(photo, x, y, side, side), SIDE, SIDE, filter))
    }

    /// Overlapping shapes of every size, as edges in nature are, some shaded and some textured.
    fn dead_leaves(&self, random: &mut Pcg64Mcg) -> Rgb32FImage {
        let (side, texture) = (2 * SIDE, self.part(random));
        let (smallest, saturation) = (log_uniform(random, 3.0, 20.0), log_uniform(random, 0.03, 0.3));
        let (level, contrast) = (random.random_range(0.25..0.65), random.random_range(0.1..0.45));
        let tints: Vec<[f32; 3]> =
            (0..4).map(|_| [(); 3].map(|()| random.random_range(-saturation..saturation))).collect();
        let mut picture = Rgb32FImage::from_pixel(side, side, Rgb([level; 3]));
        for _ in 0..(0.5 * (side as f32 / smallest).powi(2)) as u32 {
            let radius = (smallest / random.random_range(1e-6f32..1.0).sqrt()).min(150.0);
            let [middle_x, middle_y] = [(); 2].map(|()| random.random_range(0.0..side as f32));
            let ((sin, cos), is_square) = (random.random_range(0.0f32..6.3).sin_cos(), random.random());
            let (sin, cos) = if random.random_bool(0.2) { (0.05 * sin, 1.0) } else { (sin, cos) };
            let stretch = if random.random_bool(0.3) { log_uniform(random, 2.0, 15.0) } else { 1.0 };
            let (grey, tint) = (level + contrast * random.random_range(-1.0..1.0), tints[random.random_range(0..4)]);
            let (shade, grain) = (random.random_range(-0.3..0.3), random.random_range(-1.0f32..1.5).max(0.0));
            let span = |middle: f32| (middle - 1.5 * radius) as u32..((middle + 1.5 * radius) as u32).min(side);
            for (x, y) in span(middle_y).flat_map(|y| span(middle_x).map(move |x| (x, y))) {
                let (dx, dy) = ((x as f32 - middle_x) / radius, (y as f32 - middle_y) / radius);
                let (along, across) = (cos * dx + sin * dy, stretch * (cos * dy - sin * dx));
                if if is_square { along.abs().max(across.abs()) } else { along * along + across * across } < 1.0 {
                    let detail = texture.as_ref().map_or(0.0, |texture| luma(texture[(x / 2, y / 2)].0) - 0.5);
                    picture[(x, y)].0 =
                        tint.map(|tint| grey * (1.0 + 2.0 * tint) * (1.0 + shade * along + grain * detail));
                }
            }
        }
        imageops::resize(
            &picture,
            SIDE,
            SIDE,
            if random.random() { FilterType::Triangle } else { FilterType::CatmullRom },
        )
    }

    /// A few photos go far when each may take another's colours, or its own in another order and strength.
    fn picture(&self, random: &mut Pcg64Mcg) -> Rgb32FImage {
        let photo = random.random_bool(0.62).then(|| self.part(random)).flatten();
        let Some(mut photo) = photo else { return self.dead_leaves(random) };
        let is_grey = photo.pixels().all(|pixel| (pixel[0] - pixel[2]).abs() < 0.02);
        let other = (is_grey || random.random_bool(0.15)).then(|| self.part(random)).flatten();
        let other = other.map(|other| imageops::fast_blur(&other, 2.0));
        let (mut order, saturation) = ([0, 1, 2], random.random_range(0.3..1.1));
        if random.random() {
            order.shuffle(random);
        }
        let (power, gain) = (log_uniform(random, 0.7, 1.4), random.random_range(0.8..1.25));
        for (x, y, pixel) in photo.enumerate_pixels_mut() {
            let (grey, colour) = (luma(pixel.0), other.as_ref().map_or(pixel.0, |other| other[(x, y)].0));
            let tint = order.map(|channel| saturation * (colour[channel] - luma(colour)));
            pixel.0 = tint.map(|tint| gain * (grey + tint).max(0.0).powf(power));
        }
        photo
    }

    fn moving(&self, random: &mut Pcg64Mcg, size: Size) -> (MovingPhoto, [f32; 2]) {
        let speed = match random.random_range(0..100) {
            0..18 => random.random_range(0.0..0.06),
            18..92 => random.random_range(0.06..0.75),
            _ => log_uniform(random, 0.75, 2.0),
        };
        let pan = <[f32; 2]>::from(random.random_range(0.0f32..6.3).sin_cos()).map(|part| speed * part);
        let [turn, zoom] = [(); 2].map(|()| random.random_range(-1.0..1.0) * speed / 400.0);
        (MovingPhoto::new(&self.picture(random).into(), size, Motion { pan, turn, zoom }), pan)
    }

    pub fn clip(&self, random: &mut Pcg64Mcg, cfa: Cfa) -> Result<Clip> {
        let size = Size::new(CLIP_SIDE.into(), CLIP_SIDE.into())?;
        let light =
            if random.random_bool(0.62) { random.random_range(0.5..1.0) } else { log_uniform(random, 0.06, 0.3) };
        let mut noise = |photons: [f32; 2], faults: f32| Noise {
            photons: Some(log_uniform(random, photons[0], photons[1])),
            gain_spread: random.random_range(0.0..0.035 + 0.03 * faults),
            dark_current: faults * random.random_range(0.0..0.003),
            stuck: faults * random.random_range(0.0..0.0003),
        };
        let noises = [Noise::default(), noise([120.0, 400.0], 0.0), noise([30.0, 150.0], 1.0)];
        let noise = noises[[0, 0, 0, 1, 1, 1, 1, 2][random.random_range(usize::from(light < 0.5) * 2..8)]];
        let front = random.random_bool(0.4).then(|| {
            let (photo, pan) = self.moving(random, size);
            let middle = [(); 2].map(|()| random.random_range(0.0..CLIP_SIDE as f32));
            Front { photo, pan, middle, radius: log_uniform(random, 15.0, 90.0) }
        });
        Ok(Clip {
            sensor: SpikeSensor { light, noise, seed: random.random(), ..SpikeSensor::ideal(size, cfa) },
            back: self.moving(random, size).0,
            quickening: if random.random_bool(0.3) { random.random_range(-0.008..0.008) } else { 0.0 },
            front,
            warmth: match random.random_bool(if cfa == Cfa::None { 0.3 } else { 0.06 }) {
                true => warm_pixels(random, size, light),
                false => Vec::new(),
            },
        })
    }
}

/// A real sensor's dark current has a long tail. This is each pixel's, less the mean, as a share of white.
fn warm_pixels(random: &mut Pcg64Mcg, size: Size, light: f32) -> Vec<f32> {
    let scale = log_uniform(random, 0.0002, 0.002) / light;
    (0..size.pixels()).map(|_| scale * (random.sample::<f32, _>(Exp1).powi(2) - 2.0)).collect()
}

/// A disc that crosses the backdrop.
struct Front {
    photo: MovingPhoto,
    pan: [f32; 2],
    middle: [f32; 2],
    radius: f32,
}

pub struct Clip {
    pub sensor: SpikeSensor,
    back: MovingPhoto,
    front: Option<Front>,
    /// The speed grows by twice this share in each frame.
    quickening: f32,
    /// For each pixel, or for none.
    warmth: Vec<f32>,
}

impl Clip {
    pub fn view(&self, frame: f32) -> Rgb32FImage {
        let time = frame - (CLIP_FRAMES / 2) as f32;
        let time = time + self.quickening * time * time;
        let mut view = self.back.at(time);
        if let Some(Front { photo, pan, middle, radius }) = &self.front {
            for ((x, y, pixel), own) in view.enumerate_pixels_mut().zip(photo.at(time).pixels()) {
                let [dx, dy] = [x as f32 - middle[0] - pan[0] * time, y as f32 - middle[1] - pan[1] * time];
                let cover = (radius - (dx * dx + dy * dy).sqrt()).clamp(0.0, 1.0);
                pixel.0 = [0, 1, 2].map(|channel| pixel[channel] + cover * (own[channel] - pixel[channel]));
            }
        }
        view
    }

    pub fn record(&self, engine: &Engine) -> Result<Recording> {
        let bytes = self.sensor.record(engine, CLIP_FRAMES.into(), |frame| {
            let mut view = self.view(frame as f32);
            view.pixels_mut().zip(&self.warmth).for_each(|(pixel, warmth)| pixel.0 = pixel.0.map(|own| own + warmth));
            view
        })?;
        Ok(Recording::from_bytes(bytes, FrameLayout::plain(self.sensor.size), self.sensor.cfa))
    }
}
