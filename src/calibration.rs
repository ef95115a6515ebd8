//! A spike sensor's fixed pattern: each pixel's gain and dark current, and which pixels are stuck.

use std::io::{Cursor, Read, Write};
use std::path::Path;

use npyz::WriterBuilder;
use rayon::prelude::*;

use crate::error::{bad_input, require};
use crate::io::{Draft, Recording};
use crate::{Cfa, Error, Result, Size};

const VERSION: f32 = 1.0;
/// A pixel whose gain is further than this factor from its colour's median counts as stuck.
const USABLE_GAIN: f32 = 3.0;

/// What [`Settings::calibration`](crate::Settings::calibration) takes. The true rate is `(rate - dark) / gain`.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    size: Size,
    gain: Vec<f32>,
    dark: Vec<f32>,
}

impl Calibration {
    /// From what [`Calibration::gain`] and [`Calibration::dark`] give.
    pub fn new(size: Size, gain: Vec<f32>, dark: Vec<f32>) -> Result<Self> {
        require!(
            [gain.len(), dark.len()] == [size.pixels(); 2],
            "a calibration needs a gain and a dark rate for each pixel"
        );
        let possible = gain.iter().all(|gain| *gain == 0.0 || (0.125..=8.0).contains(gain))
            && dark.iter().all(|dark| (0.0..=1.0).contains(dark));
        require!(
            possible,
            "the calibration holds impossible values; gains are 0 or from 0.125 to 8, and dark rates from 0 to 1"
        );
        Ok(Self { size, gain, dark })
    }

    /// Measures a sensor from a recording with the lens capped, and one of an even, steady light.
    /// `progress` is told of every few frames read.
    pub fn measure(
        dark: &mut Recording,
        flat: &mut Recording,
        cfa: Cfa,
        mut progress: impl FnMut(u64),
    ) -> Result<Self> {
        let (size, other) = (flat.layout().size, dark.layout().size);
        require!(size == other, "the lit recording is {size} and the dark one {other}; record both with one camera");
        let ((dark, _), (flat, frames)) = (steady_rates(dark, &mut progress)?, steady_rates(flat, &mut progress)?);
        let channel = |pixel: usize| cfa.channel_at(pixel as u32 % size.width, pixel as u32 / size.width);
        let mut medians = Vec::new();
        for colour in 0..cfa.channels() as usize {
            let median = |rates: &[f32]| {
                let mut own: Vec<f32> = rates
                    .iter()
                    .enumerate()
                    .filter(|(pixel, _)| channel(*pixel) == colour)
                    .map(|(_, rate)| *rate)
                    .collect();
                let middle = own.len() / 2;
                if own.is_empty() { 0.0 } else { *own.select_nth_unstable_by(middle, f32::total_cmp).1 }
            };
            let (lit, unlit) = (median(&flat), median(&dark));
            require!(
                lit > 2.0 * unlit,
                "the lit recording is hardly brighter than the dark one; check which is which, and the light"
            );
            require!(
                lit < 0.85,
                "the lit recording is near saturation, at {lit:.2} spikes a frame; dim the light to about 0.4"
            );
            require!(
                lit * frames as f32 >= 20.0,
                "the lit recording has under 20 spikes a pixel; record longer, or with more light"
            );
            medians.push(lit - unlit);
        }
        let gain = |pixel: usize| {
            let gain = (flat[pixel] - dark[pixel]) / medians[channel(pixel)];
            if flat[pixel] < 1.0 && (1.0 / USABLE_GAIN..=USABLE_GAIN).contains(&gain) { gain } else { 0.0 }
        };
        Ok(Self { size, gain: (0..size.pixels()).map(gain).collect(), dark })
    }

    /// An uneven sensor with a stuck pixel in every 101, for checks and benchmarks.
    pub(crate) fn example(size: Size) -> Self {
        let gain = (0..size.pixels()).map(|pixel| if pixel % 101 == 1 { 0.0 } else { 0.9 + (pixel % 7) as f32 / 30.0 });
        Self { size, gain: gain.collect(), dark: (0..size.pixels()).map(|pixel| (pixel % 5) as f32 / 500.0).collect() }
    }

    /// The sensor's size.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Each upright pixel's gain over its colour's median, or 0 where it is stuck.
    pub fn gain(&self) -> &[f32] {
        &self.gain
    }

    /// Each upright pixel's rate in the dark.
    pub fn dark(&self) -> &[f32] {
        &self.dark
    }

    /// Writes a `.npz` of the float32 arrays `version`, `gain` and `dark`.
    pub fn save(&self, path: &Path) -> Result<()> {
        let shape = [self.size.height.into(), self.size.width.into()];
        let archive = || {
            let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
            for (name, shape, values) in
                [("version", &[][..], &[VERSION][..]), ("gain", &shape, &self.gain), ("dark", &shape, &self.dark)]
            {
                let mut npy = Vec::new();
                let mut writer = npyz::WriteOptions::new().default_dtype().shape(shape).writer(&mut npy).begin_nd()?;
                writer.extend(values.iter().copied())?;
                writer.finish()?;
                archive.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default())?;
                archive.write_all(&npy)?;
            }
            Ok(archive.finish()?.into_inner())
        };
        Draft::save(path, &archive().map_err(Error::writing(path))?)
    }

    /// Reads what [`Calibration::save`] wrote.
    pub fn load(path: &Path) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            bad_input!("{path:?} is not a calibration: {cause}; make one with spikeglow calibrate spikes")
        };
        let file = std::fs::File::open(path).map_err(Error::reading(path))?;
        let mut archive = zip::ZipArchive::new(file).map_err(|cause| unusable(&cause))?;
        let mut array = |name: &str| {
            // The largest sensor's, and its header.
            let (mut npy, most) = (Vec::new(), 4 * u64::from(Size::MAX_SIDE).pow(2) + 4096);
            let entry = archive
                .by_name(&format!("{name}.npy"))
                .map_err(|cause| unusable(&format!("its {name} array: {cause}")))?;
            entry.take(most).read_to_end(&mut npy).map_err(|cause| unusable(&cause))?;
            crate::io::floats_of(path, npy)
        };
        let version = array("version")?.1;
        require!(version == [VERSION], "{path:?} has format version {version:?}, not {VERSION}; upgrade spikeglow");
        let ((shape, gain), (dark_shape, dark)) = (array("gain")?, array("dark")?);
        let ([height, width], true) = (shape[..].try_into().unwrap_or([0; 2]), shape == dark_shape) else {
            return Err(unusable(&"its arrays differ in shape"));
        };
        let size = Size::new(width, height).map_err(|cause| unusable(&cause))?;
        Self::new(size, gain, dark).map_err(|cause| bad_input!("{path:?}: {cause}"))
    }
}

/// Each upright pixel's rate, and the number of frames. Timing the first and last spikes beats counting them.
fn steady_rates(recording: &mut Recording, progress: &mut impl FnMut(u64)) -> Result<(Vec<f32>, u64)> {
    /// Fifty seconds: more adds nothing.
    const ENOUGH: u32 = 1 << 20;
    const BYTES_A_TASK: usize = 512;
    #[derive(Clone, Copy, Default)]
    struct Spikes {
        count: u32,
        first: u32,
        last: u32,
    }
    let layout = recording.layout();
    let (mut pixels, mut frames, mut done) =
        (vec![Spikes::default(); 8 * layout.bytes()], vec![0; 32 * layout.bytes()], 0);
    while done < ENOUGH {
        let count = recording.read(done.into(), &mut frames)?;
        if count == 0 {
            break;
        }
        pixels.par_chunks_mut(8 * BYTES_A_TASK).enumerate().for_each(|(task, pixels)| {
            for (time, frame) in (done..).zip(frames.chunks_exact(layout.bytes()).take(count)) {
                for (pixels, mut byte) in pixels.chunks_exact_mut(8).zip(frame[task * BYTES_A_TASK..].iter().copied()) {
                    while byte != 0 {
                        let pixel = &mut pixels[byte.trailing_zeros() as usize];
                        *pixel = Spikes {
                            count: pixel.count + 1,
                            first: if pixel.count == 0 { time } else { pixel.first },
                            last: time,
                        };
                        byte &= byte - 1;
                    }
                }
            }
        });
        done += count as u32;
        progress(count as u64);
    }
    let rate = |Spikes { count, first, last }| {
        // Spikes that bunch in a part of the recording, as a dark pixel's few may, would overstate it.
        if count > 2 && 2 * (last - first) > done {
            (count - 1) as f32 / (last - first) as f32
        } else {
            count as f32 / done.max(1) as f32
        }
    };
    let Size { width, height } = layout.size;
    Ok((
        (0..height).flat_map(|y| (0..width).map(move |x| layout.bit(x, y))).map(|bit| rate(pixels[bit])).collect(),
        done.into(),
    ))
}
