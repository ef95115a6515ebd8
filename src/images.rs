//! The images that a reconstruction gives, and how they are encoded.

use std::borrow::Cow;

use bytemuck::Pod;

use crate::error::require;
use crate::frames::Run;
use crate::kernels::Display;
use crate::{Method, Result, Size};

/// A sample is `clamp(gain * rate)^(1 / gamma)` of white, rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tone {
    /// For red, green and blue. Grey takes green's.
    pub gains: [f32; 3],
    /// 2.2 for a screen, or 1 for linear samples.
    pub gamma: f32,
}

/// The type of an image's samples, which are in the machine's byte order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Encoding {
    /// `f32`, in spikes a frame.
    #[default]
    Rates,
    /// `u8`.
    U8(Tone),
    /// `u16`.
    U16(Tone),
}

/// How images lie in memory: the top row first, and channels interleaved in RGB order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    /// In pixels.
    pub size: Size,
    /// 1 or 3.
    pub channels: u32,
    /// 1, 2 or 4.
    pub sample_bytes: u32,
}

impl ImageLayout {
    /// The layout of images with this encoding.
    pub fn new(size: Size, channels: u32, encoding: Encoding) -> Self {
        let sample_bytes = match encoding {
            Encoding::U8(_) => 1,
            Encoding::U16(_) => 2,
            Encoding::Rates => 4,
        };
        Self { size, channels, sample_bytes }
    }

    /// Bytes from row to row in a device buffer, where rows are padded to a multiple of four pixels.
    pub fn row_pitch(&self) -> usize {
        (self.size.width.next_multiple_of(4) * self.channels * self.sample_bytes) as usize
    }

    /// Bytes from image to image in a device buffer.
    pub fn image_pitch(&self) -> usize {
        self.row_pitch() * self.size.height as usize
    }

    fn row_bytes(&self) -> usize {
        (self.size.width * self.channels * self.sample_bytes) as usize
    }

    fn rows_of(self, padded: &[u8]) -> impl Iterator<Item = &[u8]> {
        padded.chunks_exact(self.row_pitch()).map(move |row| &row[..self.row_bytes()])
    }

    pub(crate) fn display(&self, encoding: Encoding) -> Result<Display> {
        let Tone { gains, gamma } = match encoding {
            Encoding::U8(tone) | Encoding::U16(tone) => tone,
            Encoding::Rates => Tone { gains: [1.0; 3], gamma: 1.0 },
        };
        require!(
            gains.iter().all(|gain| gain.is_finite() && *gain > 0.0),
            "gains must be numbers above 0, such as 2.5"
        );
        require!((0.2..=5.0).contains(&gamma), "a gamma of {gamma} is out of range; use 0.2 to 5");
        let [row, image] = [self.row_pitch(), self.image_pitch()].map(|bytes| (bytes / 4) as u32);
        Ok(Display {
            gains,
            power: gamma.recip(),
            sample_bytes: self.sample_bytes,
            channels: self.channels,
            row,
            image,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    Host(&'a [u8]),
    Device(&'a wgpu::Buffer),
}

/// One batch of images, on loan to the function that receives it.
#[derive(Clone, Copy)]
pub struct Images<'a> {
    pub(crate) run: Run,
    pub(crate) method: Method,
    pub(crate) layout: ImageLayout,
    pub(crate) place: Place<'a>,
}

impl<'a> Images<'a> {
    /// How each lies in memory.
    pub fn layout(&self) -> ImageLayout {
        self.layout
    }

    /// The method that made them.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The frame that each shows.
    pub fn frames(&self) -> impl Iterator<Item = u64> + use<> {
        self.run.iter().map(|frame| frame as u64)
    }

    /// Each image's frame and bytes, with no padding. Resident images have none to show.
    pub fn iter(&self) -> impl Iterator<Item = (u64, Cow<'a, [u8]>)> + use<'a> {
        self.unpadded()
    }

    /// Each image's frame and rates. Fails for images that are resident, or have another [`Encoding`].
    pub fn rates(&self) -> Result<impl Iterator<Item = (u64, Cow<'a, [f32]>)> + use<'a>> {
        let are_rates = self.layout.sample_bytes == 4 && self.device_buffer().is_none();
        require!(are_rates, "these images aren't rates on the host; use Encoding::Rates, without `resident`");
        Ok(self.unpadded())
    }

    /// Every row of every image, in order. Unlike a whole image, a row is never copied to lose its padding.
    pub fn rows(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let layout = self.layout;
        self.padded().flat_map(move |image| layout.rows_of(image))
    }

    fn unpadded<T: Pod>(&self) -> impl Iterator<Item = (u64, Cow<'a, [T]>)> + use<'a, T> {
        let layout = self.layout;
        self.frames().zip(self.padded().map(move |image| match layout.row_pitch() == layout.row_bytes() {
            true => Cow::Borrowed(bytemuck::cast_slice(image)),
            false => Cow::Owned(layout.rows_of(image).map(bytemuck::cast_slice).collect::<Vec<&[T]>>().concat()),
        }))
    }

    fn padded(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let bytes = if let Place::Host(bytes) = self.place { bytes } else { &[] };
        bytes.chunks_exact(self.layout.image_pitch()).take(self.run.count as usize)
    }

    /// The storage buffer that holds resident images, from its start.
    ///
    /// Commands submitted to the same queue before the receiving function returns see them complete.
    /// Later batches reuse the buffer.
    pub fn device_buffer(&self) -> Option<&'a wgpu::Buffer> {
        if let Place::Device(buffer) = self.place { Some(buffer) } else { None }
    }
}
