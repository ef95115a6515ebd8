//! The heatmap G: a Gaussian with a peak of 1 at each place where the laser aimed.

use super::Aim;
use crate::kernels::{Blob, DOT_SLOTS};

/// A blob's standard deviation in pixels, and its growth in each frame since the dot was painted.
const SIGMA: f64 = 3.0;
const SIGMA_GROWTH: f64 = 2.5;
/// Frames. An older dot could be anywhere.
const OLDEST: f64 = 32.0;

/// The aims, which are sorted by time, from after `after` up to `frame`.
pub fn between(aims: &[Aim], after: f64, frame: f64) -> &[Aim] {
    let [start, end] = [after, frame].map(|time| aims.partition_point(|aim| aim.time <= time));
    &aims[start..end]
}

/// The blobs of the dots that were painted after `after`, as seen in `frame`.
pub fn blobs(aims: &[Aim], after: f64, frame: f64) -> Vec<Blob> {
    let blob =
        |aim: &Aim| Blob::round(aim.place.into(), (SIGMA + SIGMA_GROWTH * (frame - aim.time)).powi(2) as f32, 1.0);
    between(aims, after.max(frame - OLDEST), frame).iter().rev().take(DOT_SLOTS as usize).map(blob).collect()
}
