//! A microbolometer: from temperatures to counts.

use std::ops::Range;

use rand::RngExt;
use rand::seq::IteratorRandom;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::{Chance, ThermalScene};

/// A pixel's time constant, in frames: 8 ms at 30 Hz.
pub(super) const LAG: f64 = 0.24;
/// The response's slope at ambient.
pub(super) const COUNTS_PER_KELVIN: f64 = 100.0;
/// A blob is drawn out to where it falls to this, in kelvin.
pub(super) const FAINTEST: f64 = 0.02 / COUNTS_PER_KELVIN;

const AMBIENT_KELVIN: f64 = 295.0;
const AMBIENT_COUNTS: f64 = 22_000.0;
/// Counts by which the corners are darker than the middle.
const VIGNETTE: f32 = 180.0;
/// The counts that the camera gains as it warms after a recalibration, and the frames that this takes.
const DRIFT: (f64, f64) = (600.0, 2000.0);
// Each as a share of the temporal noise.
const ROW_NOISE: f32 = 0.3;
const COLUMN_NOISE: f32 = 0.2;
const FIXED_COLUMNS: f32 = 0.7;
const FIXED_PIXELS: f32 = 0.5;

/// The response is tabulated at each whole kelvin from this far below ambient, and on until it saturates.
const COLDEST: f32 = 16.0;
const RESPONSE_ENTRIES: usize = 256;
/// A row's noise is the sum of two stretches of this many normal numbers, which is far quicker than drawing its own.
const NOISE_POOL: usize = 1 << 16;
/// Rows that one thread draws at a time.
const BAND: usize = 32;

/// A round Gaussian of heat in the image.
pub(super) struct Blob {
    pub centre: [f64; 2],
    pub variance: f64,
    /// In kelvin.
    pub peak: f64,
}

impl Blob {
    /// The columns and rows in which it shows. They may lie past the image's right and bottom.
    fn extent(&self) -> [Range<usize>; 2] {
        let reach = (2.0 * self.variance * (self.peak.abs() / FAINTEST).max(1.0).ln()).sqrt();
        self.centre.map(|centre| (centre - reach + 1.0) as usize..(centre + reach + 1.0) as usize)
    }

    /// Its fall along an axis, pixel by pixel. Each ratio of neighbours is a fixed factor of the last.
    fn profile(&self, axis: usize, first: usize) -> impl Iterator<Item = f32> {
        let offset = first as f64 - self.centre[axis];
        let [mut value, mut ratio, factor] =
            [offset * offset / 2.0, offset + 0.5, 1.0].map(|exponent| (-exponent / self.variance).exp());
        std::iter::repeat_with(move || {
            let here = value as f32;
            (value, ratio) = (value * ratio, ratio * factor);
            here
        })
    }
}

/// The Sakuma-Hattori curve, for a band from 8 to 14 micrometres.
fn radiance(kelvin: f64) -> f64 {
    1.0 / (14_388.0 / (9.4 * kelvin + 120.0)).exp_m1()
}

pub(super) struct Bolometer {
    scene: ThermalScene,
    /// Counts above ambient, and their rise to the next entry.
    response: [[f32; 2]; RESPONSE_ENTRIES],
    /// Each pixel's counts at ambient.
    offsets: Vec<f32>,
    noise_pool: Vec<f32>,
    stuck: Vec<(usize, u16)>,
}

impl Bolometer {
    pub fn new(scene: &ThermalScene) -> Self {
        let gain = COUNTS_PER_KELVIN / (radiance(AMBIENT_KELVIN + 0.5) - radiance(AMBIENT_KELVIN - 0.5));
        let counts = |rise: f64| (gain * (radiance(AMBIENT_KELVIN + rise) - radiance(AMBIENT_KELVIN))) as f32;
        let response = std::array::from_fn(|entry| {
            let rise = entry as f64 - f64::from(COLDEST);
            [counts(rise), counts(rise + 1.0) - counts(rise)]
        });

        let mut random = Chance::FixedPattern.generator(scene.seed, 0);
        let mut noise = |share: f32| share * scene.noise as f32 * random.sample::<f32, _>(StandardNormal);
        let (width, height) = (scene.size.width as usize, scene.size.height as usize);
        let columns: Vec<f32> = (0..width).map(|_| noise(FIXED_COLUMNS)).collect();
        let from_middle = |place: usize, side: usize| (2.0 * place as f32 + 1.0 - side as f32).powi(2);
        let offset = |pixel: usize| {
            let (x, y) = (pixel % width, pixel / width);
            let outward = (from_middle(x, width) + from_middle(y, height)) / (width * width + height * height) as f32;
            AMBIENT_COUNTS as f32 - VIGNETTE * outward + columns[x] + noise(FIXED_PIXELS)
        };
        let offsets = (0..width * height).map(offset).collect();
        let noise_pool = (0..NOISE_POOL + width).map(|_| noise(0.5f32.sqrt())).collect();

        let mut random = Chance::Stuck.generator(scene.seed, 0);
        let count = (scene.faults.stuck * (width * height) as f64).round() as usize;
        let pixels = (0..width * height).sample(&mut random, count);
        let stuck = pixels.into_iter().map(|pixel| (pixel, random.random())).collect();
        Self { scene: *scene, response, offsets, noise_pool, stuck }
    }

    /// A frame's counts.
    pub fn read(&self, frame: u64, blobs: &[Blob]) -> Vec<u16> {
        let (width, height) = (self.scene.size.width as usize, self.scene.size.height as usize);
        let mut random = Chance::Noise.generator(self.scene.seed, frame);
        let mut noise = |share: f32| share * self.scene.noise as f32 * random.sample::<f32, _>(StandardNormal);
        let warming = (frame - self.scene.faults.last_recalibration(frame)) as f64 / DRIFT.1;
        let drift = (-DRIFT.0 * (-warming).exp_m1()) as f32;
        let columns: Vec<f32> = (0..width).map(|_| drift + noise(COLUMN_NOISE)).collect();
        let rows: Vec<f32> = (0..height).map(|_| noise(ROW_NOISE)).collect();
        let stretches: Vec<[usize; 2]> =
            (0..height).map(|_| [(); 2].map(|()| random.random_range(0..NOISE_POOL))).collect();

        let extents: Vec<_> = blobs.iter().map(Blob::extent).collect();
        let mut counts = vec![0; width * height];
        counts.par_chunks_mut(BAND * width).enumerate().for_each(|(band, counts)| {
            let top = band * BAND;
            let rises = rises(blobs, &extents, width, top..top + counts.len() / width);
            for (y, (counts, rises)) in (top..).zip(counts.chunks_mut(width).zip(rises.chunks(width))) {
                let [one, other] = stretches[y].map(|start| &self.noise_pool[start..][..width]);
                let (offsets, row) = (&self.offsets[y * width..][..width], rows[y] + 0.5);
                for x in 0..width {
                    counts[x] = (self.respond(rises[x]) + offsets[x] + columns[x] + row + one[x] + other[x]) as u16;
                }
            }
        });
        self.stuck.iter().for_each(|&(pixel, value)| counts[pixel] = value);
        counts
    }

    #[inline(always)]
    fn respond(&self, rise: f32) -> f32 {
        let entry = (rise + COLDEST) as u8;
        let [counts, slope] = self.response[usize::from(entry)];
        counts + slope * (rise + COLDEST - f32::from(entry))
    }
}

/// Some rows' kelvin above ambient.
fn rises(blobs: &[Blob], extents: &[[Range<usize>; 2]], width: usize, band: Range<usize>) -> Vec<f32> {
    let (mut rises, mut across) = (vec![0.0; band.len() * width], Vec::new());
    for (blob, [columns, rows]) in blobs.iter().zip(extents) {
        let (columns, rows) =
            (columns.start..columns.end.min(width), rows.start.max(band.start)..rows.end.min(band.end));
        if rows.is_empty() || columns.is_empty() {
            continue;
        }
        across.clear();
        across.extend(blob.profile(0, columns.start).take(columns.len()));
        for (y, down) in rows.clone().zip(blob.profile(1, rows.start)) {
            let (row, peak) = (&mut rises[(y - band.start) * width..][columns.clone()], blob.peak as f32 * down);
            row.iter_mut().zip(&across).for_each(|(rise, across)| *rise += peak * across);
        }
    }
    rises
}
