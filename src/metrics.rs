//! How close an image, or a set of tracks, is to the truth.
//!
//! ```
//! use spikeglow::metrics::{normalised, psnr};
//!
//! let image = normalised(&[0.08, 0.48], 0.8);
//! assert!((psnr(&image, &[0.2, 0.5]) - 20.0).abs() < 1e-3);
//! ```

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use crate::Size;
use crate::kernels::vector::{LANES, vectorised};
use crate::thermal::Sighting;

/// Of SSIM's window.
const SIDE: usize = 7;

/// Peak signal-to-noise ratio in dB, for samples whose peak is 1.
pub fn psnr(image: &[f32], truth: &[f32]) -> f64 {
    assert_eq!(image.len(), truth.len(), "PSNR compares images of one size");
    let ((images, last), (truths, last_truth)) = (image.as_chunks::<LANES>(), truth.as_chunks::<LANES>());
    let sums = vectorised!(_ => {
        let mut sums = [0.0; LANES];
        for (image, truth) in images.iter().zip(truths) {
            for lane in 0..LANES {
                sums[lane] += f64::from(image[lane] - truth[lane]).powi(2);
            }
        }
        sums
    });
    let squares: f64 = last.iter().zip(last_truth).map(|(a, b)| f64::from(a - b).powi(2)).chain(sums).sum();
    -10.0 * (squares / truth.len() as f64).log10()
}

/// Rates as a share of the `light` that white gives, clipped to [0, 1].
pub fn normalised(rates: &[f32], light: f32) -> Vec<f32> {
    rates.iter().map(|rate| (rate / light).clamp(0.0, 1.0)).collect()
}

/// Structural similarity as scikit-image computes it by default: the mean over channels and over every 7x7 window,
/// with sample covariances. `range` is the span of possible values. `None` for an image smaller than a window.
pub fn ssim(image: &[f32], truth: &[f32], size: Size, range: f64) -> Option<f64> {
    assert_eq!(image.len(), truth.len(), "SSIM compares images of one size");
    let (channels, constants) = (image.len() / size.pixels(), [0.01, 0.03].map(|k| (k * range).powi(2)));
    let (row, rows) = (size.width as usize * channels, (size.height as usize).checked_sub(SIDE - 1)?);
    let windows = row.checked_sub((SIDE - 1) * channels)?;
    let along_row = |columns: &mut [Vec<f64>; 4], top: usize| {
        let [ones, others] = [image, truth].map(|values| &values[top * row..][..SIDE * row]);
        vectorised!(_ => {
            let [a, b, squares, products] = columns;
            column_sums(ones, others, &mut a[..row], &mut b[..row], &mut squares[..row], &mut products[..row]);
            sum_of_windows(columns, windows, channels, constants)
        })
    };
    let scratch = || [(); 4].map(|()| vec![0.0; row + LANES]);
    let sums: Vec<f64> = (0..rows).into_par_iter().with_min_len(16).map_init(scratch, along_row).collect();
    (rows * windows > 0).then(|| sums.iter().sum::<f64>() / (rows * windows) as f64)
}

/// Down each column of a window's rows: the sum of each image, of both images' squares, and of their products.
#[inline(always)]
fn column_sums(ones: &[f32], others: &[f32], a: &mut [f64], b: &mut [f64], squares: &mut [f64], products: &mut [f64]) {
    let row = a.len();
    let [ones, others] = [ones, others].map(|values| std::array::from_fn::<_, SIDE, _>(|y| &values[y * row..][..row]));
    for x in 0..row {
        let mut sums = [0.0; 4];
        for y in 0..SIDE {
            let (one, other) = (f64::from(ones[y][x]), f64::from(others[y][x]));
            sums = [sums[0] + one, sums[1] + other, sums[2] + (one * one + other * other), sums[3] + one * other];
        }
        [a[x], b[x], squares[x], products[x]] = sums;
    }
}

/// The summed similarity of so many windows along a row, from its [`column_sums`].
#[inline(always)]
fn sum_of_windows(columns: &[Vec<f64>; 4], windows: usize, channels: usize, [c1, c2]: [f64; 2]) -> f64 {
    const AREA: f64 = (SIDE * SIDE) as f64;
    let mut totals = [0.0; LANES];
    for first in (0..windows).step_by(LANES) {
        let mut sums = [[0.0; LANES]; 4];
        for (sums, column) in sums.iter_mut().zip(columns) {
            for step in 0..SIDE {
                let values = &column[first + step * channels..][..LANES];
                for lane in 0..LANES {
                    sums[lane] += values[lane];
                }
            }
        }
        for (lane, total) in totals.iter_mut().enumerate() {
            let (a, b) = (sums[0][lane] * AREA.recip(), sums[1][lane] * AREA.recip());
            let variances = (sums[2][lane] - AREA * (a * a + b * b)) * (AREA - 1.0).recip();
            let covariance = (sums[3][lane] - AREA * a * b) * (AREA - 1.0).recip();
            let score = (2.0 * a * b + c1) * (2.0 * covariance + c2) / ((a * a + b * b + c1) * (variances + c2));
            *total += if first + lane < windows { score } else { 0.0 };
        }
    }
    totals.iter().sum()
}

/// The grey that OpenCV makes of a colour: Rec. 601 luma.
#[doc(hidden)]
#[inline(always)]
pub fn luma([red, green, blue]: [f32; 3]) -> f32 {
    0.299 * red + 0.587 * green + 0.114 * blue
}

/// How well tracks follow the true dots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrackQuality {
    /// For each dot that was projected, the frames in which a track of its own is within 0.5 px of it.
    pub usable: f64,
    /// The share of all sightings that are over 1 px from their track's dot, or in a frame where it can't be seen.
    pub strays: f64,
}

/// Scores sightings, given in any order, against the true ones of so many `dots`. A track's dot is the one nearest to
/// its first sighting.
pub fn track_quality(found: &[Sighting], truth: &[Sighting], dots: u64) -> TrackQuality {
    let apart = |a: &Sighting, b: &Sighting| (a.place[0] - b.place[0]).hypot(a.place[1] - b.place[1]);
    let mut frames: HashMap<u64, HashMap<u64, &Sighting>> = HashMap::new();
    for dot in truth {
        frames.entry(dot.frame).or_default().insert(dot.track, dot);
    }
    let mut found = found.to_vec();
    found.sort_by_key(|sighting| (sighting.track, sighting.frame));

    let (mut usable, mut strays) = (HashSet::new(), 0);
    for track in found.chunk_by(|a, b| a.track == b.track) {
        let candidates = frames.get(&track[0].frame).into_iter().flat_map(HashMap::values);
        let nearest =
            candidates.min_by(|a, b| apart(a, &track[0]).total_cmp(&apart(b, &track[0])).then(a.track.cmp(&b.track)));
        for sighting in track {
            match nearest.and_then(|nearest| frames.get(&sighting.frame)?.get(&nearest.track)) {
                Some(dot) if apart(dot, sighting) <= 0.5 => _ = usable.insert((dot.track, dot.frame)),
                Some(dot) if apart(dot, sighting) <= 1.0 => {}
                _ => strays += 1,
            }
        }
    }
    TrackQuality { usable: usable.len() as f64 / dots.max(1) as f64, strays: strays as f64 / found.len().max(1) as f64 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_track_is_judged_against_the_dot_that_it_began_on() {
        let at = |(track, frame, x)| Sighting { track, frame, place: [x, 5.0], zncc: 1.0 };
        let truth: Vec<_> = (0..4).flat_map(|frame| [(0, frame, 10.0), (1, frame, 20.0)]).map(at).collect();
        // Track 7 is usable twice, then neither, then on another dot, then past the truth. Track 8 repeats it once.
        let found = [(7, 3, 20.0), (7, 0, 10.5), (7, 1, 9.9), (7, 2, 10.8), (7, 4, 10.0), (8, 1, 10.0), (9, 2, 20.1)];
        assert_eq!(track_quality(&found.map(at), &truth, 4), TrackQuality { usable: 0.75, strays: 2.0 / 7.0 });
        assert_eq!(track_quality(&[], &[], 0), TrackQuality { usable: 0.0, strays: 0.0 });
    }

    #[test]
    fn ssim_and_psnr_are_scikit_images() {
        // From skimage.metrics 0.26 on the same numbers, with data_range=1.
        for (channels, expected) in [(1, [0.679039844, 15.7905388]), (3, [0.684114466, 15.7727831])] {
            let truth: Vec<f32> = (0..20 * 11 * channels).map(|i| (i * i % 97) as f32 / 128.0).collect();
            let image: Vec<f32> =
                truth.iter().zip(0..).map(|(value, i)| value / 2.0 + (i % 13) as f32 / 32.0).collect();
            let found = [ssim(&image, &truth, Size::new(20, 11).unwrap(), 1.0).unwrap(), psnr(&image, &truth)];
            assert!((found[0] - expected[0]).abs() < 1e-8 && (found[1] - expected[1]).abs() < 1e-6, "{found:?}");
        }
        assert_eq!(ssim(&[0.0; 42], &[0.0; 42], Size::new(7, 6).unwrap(), 1.0), None);
    }
}
