//! Thermal frames and their tracks, as pictures to look at.

use std::collections::{BTreeMap, VecDeque};
use std::f32::consts::TAU;

use glam::Vec2;
use image::{GrayImage, Rgb, RgbImage};

use super::Sighting;
use crate::Size;
use crate::io::Samples;
use crate::kernels::vectorised;

/// The share of each frame's own levels in those that are used, so that a video doesn't flicker.
const ADAPTING: f32 = 0.1;
/// Sightings in a trail.
const TRAIL: usize = 12;
const RING_RADIUS: f32 = 6.0;
const COLOURS: [[u8; 3]; 6] =
    [[255, 99, 71], [255, 200, 40], [110, 230, 90], [60, 210, 255], [150, 140, 255], [255, 120, 220]];

/// Makes 8-bit pictures of a video's frames, on a square-root scale that shows faint dots beside fresh ones.
#[derive(Clone, Debug, Default)]
pub struct Stretch {
    /// Black, and the span up to white.
    levels: Option<Vec2>,
}

impl Stretch {
    /// The next frame's picture. `samples` must be of this size.
    pub fn picture(&mut self, samples: &Samples, size: Size) -> GrayImage {
        // A stride with no common factor with usual widths visits every column.
        let stride = if samples.len() > 1 << 14 { 61 } else { 1 };
        let mut some: Vec<f32> = (0..samples.len()).step_by(stride).map(|index| samples.at(index)).collect();
        let last = (some.len() - 1) as f32;
        let [black, middle, white] =
            [0.01, 0.5, 0.997].map(|share| *some.select_nth_unstable_by((share * last) as usize, f32::total_cmp).1);
        let own = Vec2::new(black, (white - black).max(8.0 * (middle - black)).max(f32::MIN_POSITIVE));
        let levels = *self.levels.insert(self.levels.map_or(own, |levels| levels.lerp(own, ADAPTING)));
        let mut pixels = vec![0; samples.len()];
        match samples {
            Samples::Counts(counts) => to_grey(counts, levels, &mut pixels),
            Samples::Floats(floats) => to_grey(floats, levels, &mut pixels),
        }
        GrayImage::from_raw(size.width, size.height, pixels).expect("the samples are of this size")
    }
}

fn to_grey<T: Copy + Into<f32>>(values: &[T], Vec2 { x: black, y: span }: Vec2, pixels: &mut [u8]) {
    // Adding this rounds, and leaves the integer in the low bits. A cast to `u8` would not be vectorised.
    const ROUNDER: f32 = 8_388_608.0;
    let gain = span.recip();
    vectorised!(_ => for (pixel, &value) in pixels.iter_mut().zip(values) {
        let share = ((value.into() - black) * gain).clamp(0.0, 1.0);
        *pixel = (255.0 * share.sqrt() + ROUNDER).to_bits() as u8;
    })
}

/// Draws each sighting as a ring, with a trail of where its dot was before.
#[derive(Clone, Debug, Default)]
pub struct Trails(BTreeMap<u64, VecDeque<Vec2>>);

impl Trails {
    /// Adds the next frame's sightings.
    pub fn add(&mut self, sightings: &[Sighting]) {
        let extended = |sighting: &Sighting| {
            let mut trail = self.0.remove(&sighting.track).unwrap_or_default();
            trail.push_front(sighting.place.into());
            trail.truncate(TRAIL);
            (sighting.track, trail)
        };
        self.0 = sightings.iter().map(extended).collect();
    }

    /// The trails over the picture of the last frame that was added.
    pub fn over(&self, frame: &GrayImage) -> RgbImage {
        let mut picture = RgbImage::new(frame.width(), frame.height());
        vectorised!(_ => for (pixel, &grey) in picture.as_chunks_mut().0.iter_mut().zip(frame.as_raw()) {
            *pixel = [grey; 3];
        });
        let ring: [_; 48] = std::array::from_fn(|k| RING_RADIUS * Vec2::from_angle(k as f32 * TAU / 48.0));
        for (track, trail) in &self.0 {
            let mut plot = |point: Vec2| {
                let [x, y] = point.round().to_array().map(|at| at as i32 as u32);
                if let Some(pixel) = picture.get_pixel_mut_checked(x, y) {
                    *pixel = Rgb(COLOURS[*track as usize % COLOURS.len()]);
                }
            };
            ring.iter().for_each(|spoke| plot(trail[0] + spoke));
            for (&from, &to) in trail.iter().zip(trail.iter().skip(1)) {
                let steps = from.distance(to).ceil().max(1.0);
                let points = (0..steps as u32).map(|k| from.lerp(to, k as f32 / steps));
                points.filter(|point| point.distance(trail[0]) > RING_RADIUS).for_each(&mut plot);
            }
        }
        picture
    }
}
