//! Finds the laser's dots in a picture, or in a video from a still camera.

use nalgebra::{matrix, vector};

use super::plane::{Plane, enlarged};
use super::{Point, median};
use crate::Result;
use crate::io::{FrameState, Samples, ThermalVideo};

#[derive(Clone, Copy)]
pub struct Dot {
    pub place: Point,
    /// The frame in which it appeared, if that was filmed.
    pub onset: Option<f64>,
}

/// The `expected` dots and some that are spurious: first of those that appear during the video, and then of those
/// that its first frame shows already.
pub fn find(video: &mut ThermalVideo, expected: usize) -> Result<Vec<Vec<Dot>>> {
    let (width, height) = (video.size().width as usize, video.size().height as usize);
    let (mut samples, mut first, mut rises) = (Samples::default(), None, None::<Rises>);
    for frame in 0.. {
        match video.read(frame, &mut samples)? {
            FrameState::End => break,
            FrameState::Good => {}
            _ => continue,
        }
        let values = match &samples {
            Samples::Counts(counts) => counts.iter().map(|&count| count.into()).collect(),
            Samples::Floats(floats) => floats.clone(),
        };
        let plane = Plane { width, height, values };
        match &first {
            None => first = Some(plane),
            Some(first) => rises.get_or_insert_with(|| Rises::above(first)).add(plane, frame),
        }
    }
    let appearing = rises.map(|Rises { highest, onsets, .. }| {
        let onset = |place: Point| Some(onsets[place.y.round() as usize * width + place.x.round() as usize] as f64);
        peaks(highest, expected).into_iter().map(|place| Dot { place, onset: onset(place) }).collect()
    });
    let present =
        first.map(|first| peaks(first, expected).into_iter().map(|place| Dot { place, onset: None }).collect());
    Ok(appearing.into_iter().chain(present).collect())
}

/// How far each pixel ever rose above its recent past, and when. The scene and the sensor's fixed pattern cancel.
struct Rises {
    past: Plane,
    highest: Plane,
    onsets: Vec<u64>,
}

impl Rises {
    fn above(first: &Plane) -> Self {
        Self { past: first.clone(), highest: first.clone().minus(first), onsets: vec![0; first.values.len()] }
    }

    fn add(&mut self, plane: Plane, frame: u64) {
        let change = plane.minus(&self.past);
        let drift = median(change.sample()) as f32;
        self.past
            .values
            .iter_mut()
            .zip(&change.values)
            .for_each(|(past, change)| *past += drift + 0.3 * (change - drift));
        let rises = change.despeckled().blurred(1).values.into_iter().map(|change| change - drift);
        for ((rise, highest), onset) in rises.zip(&mut self.highest.values).zip(&mut self.onsets) {
            // A dot that is painted again keeps its first time.
            *onset = if rise > 1.5 * *highest { frame } else { *onset };
            *highest = highest.max(rise);
        }
    }
}

/// The strongest peaks, at the scale where dots stand out most.
fn peaks(plane: Plane, expected: usize) -> Vec<Point> {
    let pyramid = plane.despeckled().pyramid(32);
    let levels = pyramid.iter().take(3).enumerate().map(|(level, plane)| (level, peaks_at_one_scale(plane)));
    // Clutter may outshine a few dots, so a middling one decides.
    let clarity =
        |peaks: &[(Point, f32)]| peaks.get(expected / 2).map_or(peaks.len() as f32 / expected as f32, |peak| peak.1);
    let (level, peaks) = levels.max_by(|a, b| clarity(&a.1).total_cmp(&clarity(&b.1))).unwrap_or_default();
    peaks.into_iter().take(3 * expected + 50).map(|(place, _)| enlarged(place, level)).collect()
}

/// Round maxima of a band-pass, with their heights over its noise, highest first.
fn peaks_at_one_scale(plane: &Plane) -> Vec<(Point, f32)> {
    let smooth = plane.blurred(1).blurred(1);
    let wide = smooth.blurred(3);
    let band = smooth.minus(&wide);
    let (noise, mut peaks) = (band.noise(), Vec::new());
    for (x, y) in
        (2..band.height.saturating_sub(2)).flat_map(|y| (2..band.width.saturating_sub(2)).map(move |x| (x, y)))
    {
        let height = band.values[y * band.width + x];
        if height <= 8.0 * noise {
            continue;
        }
        let around @ [nw, n, ne, w, here, e, sw, s, se]: [f64; 9] =
            std::array::from_fn(|at| band.values[(y + at / 3 - 1) * band.width + x + at % 3 - 1].into());
        let twist = (ne + sw - nw - se) / 4.0;
        let curvature = matrix![2.0 * here - w - e, twist; twist, 2.0 * here - n - s];
        let is_highest =
            around[..4].iter().all(|other| here > *other) && around[5..].iter().all(|other| here >= *other);
        // An edge's ridge curves one way only.
        if is_highest && curvature.trace().powi(2) < 7.0 * curvature.determinant() {
            let offset = curvature.try_inverse().unwrap_or_default() * vector![e - w, s - n] / 2.0;
            peaks.push((vector![x as f64, y as f64] + offset.map(|part| part.clamp(-1.0, 1.0)), height / noise));
        }
    }
    peaks.sort_by(|a, b| b.1.total_cmp(&a.1));
    peaks
}
