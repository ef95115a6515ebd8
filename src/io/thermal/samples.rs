//! A frame's values, and what makes them fit for tracking.

use std::ops::Range;

use image::DynamicImage;

use super::{Loaded, Store};
use crate::kernels::vectorised;
use crate::{Result, Size};

/// Pixels row after row, top row first, with no padding. One video always gives the same variant.
#[derive(Clone, Debug, PartialEq)]
pub enum Samples {
    /// Unsigned values of up to 16 bits, as stored.
    Counts(Vec<u16>),
    /// Values of any other type. Those from a video are all finite.
    Floats(Vec<f32>),
}

impl Default for Samples {
    fn default() -> Self {
        Self::Counts(Vec::new())
    }
}

impl Samples {
    /// The lowest and the highest value.
    pub fn range(&self) -> [f32; 2] {
        match self {
            Self::Counts(counts) => {
                let widen = |(low, high): (u16, u16), &count: &u16| (low.min(count), high.max(count));
                let (low, high) = vectorised!(_ => counts.iter().fold((u16::MAX, 0), widen));
                [low.into(), high.into()]
            }
            Self::Floats(floats) => {
                floats.iter().fold([f32::MAX, f32::MIN], |[low, high], &value| [low.min(value), high.max(value)])
            }
        }
    }

    /// So many counts to overwrite, in the same memory if these are counts already.
    pub(super) fn counts(&mut self, count: usize) -> &mut [u16] {
        let Self::Counts(counts) = self else {
            *self = Self::Counts(Vec::new());
            return self.counts(count);
        };
        counts.resize(count, 0);
        counts
    }

    /// As [`Samples::counts`].
    pub(super) fn floats(&mut self, count: usize) -> &mut [f32] {
        let Self::Floats(floats) = self else {
            *self = Self::Floats(Vec::new());
            return self.floats(count);
        };
        floats.resize(count, 0.0);
        floats
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Counts(counts) => counts.len(),
            Self::Floats(floats) => floats.len(),
        }
    }

    /// One value, whatever its type.
    pub(crate) fn at(&self, index: usize) -> f32 {
        match self {
            Self::Counts(counts) => counts[index].into(),
            Self::Floats(floats) => floats[index],
        }
    }

    pub(super) fn copy_from(&mut self, source: &Self, range: Range<usize>) {
        match source {
            Self::Counts(counts) => self.counts(range.len()).copy_from_slice(&counts[range]),
            Self::Floats(floats) => self.floats(range.len()).copy_from_slice(&floats[range]),
        }
    }

    /// A picture's grey values.
    pub(super) fn of_picture(picture: DynamicImage) -> Result<Self, String> {
        let channels = picture.color().channel_count().into();
        match picture {
            DynamicImage::ImageLuma16(grey) => Ok(Self::Counts(grey.into_raw())),
            picture => match picture.as_flat_samples_u16() {
                Some(deep) => Self::of_channels(deep.samples, channels),
                None => Self::of_channels(picture.as_bytes(), channels),
            },
        }
    }

    /// The grey of pixels with so many channels each. A second or a fourth is alpha.
    pub(super) fn of_channels<T: Copy + Into<u16>>(values: &[T], channels: usize) -> Result<Self, String> {
        let pixels = values.chunks_exact(channels);
        if channels < 3 {
            return Ok(Self::Counts(pixels.map(|pixel| pixel[0].into()).collect()));
        }
        // Lossy coding tints grey a little, and a camera's logo or cursor covers a little of the frame.
        let tint = 8 << (8 * (size_of::<T>() - 1));
        let is_coloured =
            |pixel: &&[T]| [0, 2].iter().any(|&other| pixel[1].into().abs_diff(pixel[other].into()) > tint);
        if 10 * pixels.clone().filter(is_coloured).count() > pixels.len() {
            return Err("is in false colour, which hides the heat; export raw counts, or a white-hot palette".into());
        }
        Ok(Self::Counts(pixels.map(|pixel| pixel[1].into()).collect()))
    }

    /// Fills in a frame's NaN and infinite pixels, or says why it is beyond use.
    pub(super) fn mend(&mut self, size: Size) -> Result<(), &'static str> {
        let is_flat = match self {
            Self::Counts(counts) => counts.iter().all(|&count| count == counts[0]),
            Self::Floats(floats) => {
                let holes = vectorised!(_ => floats.iter().map(|value| u32::from(!value.is_finite())).sum::<u32>());
                if 2 * holes as usize > floats.len() {
                    return Err("is mostly NaN");
                } else if holes > 0 {
                    fill_holes(floats, size);
                }
                floats.iter().all(|&value| value == floats[0])
            }
        };
        if is_flat { Err("has one value all over") } else { Ok(()) }
    }
}

/// Puts counts that were read in this byte order into the machine's.
pub fn make_native(counts: &mut [u16], is_big_endian: bool) {
    if is_big_endian != cfg!(target_endian = "big") {
        vectorised!(_ => counts.iter_mut().for_each(|count| *count = count.swap_bytes()))
    }
}

/// Gives each hole the mean of its neighbours. Filled ones count too, so one pass fills a hole of any size.
fn fill_holes(values: &mut [f32], size: Size) {
    let (width, height) = (size.width as usize, size.height as usize);
    let first = values.iter().copied().find(|value| value.is_finite()).unwrap_or(0.0);
    for at in 0..values.len() {
        if !values[at].is_finite() {
            let around = |centre: usize, side: usize| centre.saturating_sub(1)..(centre + 2).min(side);
            let near = around(at / width, height).flat_map(|y| &values[y * width..][around(at % width, width)]);
            let finite = near.filter(|value| value.is_finite());
            let (sum, count) = finite.fold((0.0, 0.0), |(sum, count), &value| (sum + f64::from(value), count + 1.0));
            values[at] = if count > 0.0 { (sum / count) as f32 } else { first };
        }
    }
}

/// Frames end to end.
pub struct InMemory {
    pub frames: Samples,
    pub pixels: usize,
}

impl Store for InMemory {
    fn length(&self) -> Option<u64> {
        Some((self.frames.len() / self.pixels) as u64)
    }

    fn load(&mut self, index: u64, samples: &mut Samples) -> Result<Loaded> {
        let start = index as usize * self.pixels;
        samples.copy_from(&self.frames, start..start + self.pixels);
        Ok(Loaded::Whole)
    }

    fn may_repeat(&mut self, index: u64) -> Result<bool> {
        let mut pixels = (index as usize * self.pixels..).take(self.pixels.min(1024));
        Ok(pixels.all(|at| self.frames.at(at).to_bits() == self.frames.at(at - self.pixels).to_bits()))
    }

    fn name(&self, _: u64) -> String {
        "it".into()
    }
}
