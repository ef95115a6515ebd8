//! Spike recordings in the forms that people have them. Every form is read as plain stored frames.

mod array;
mod content;
mod foreign;
mod headerless;
mod open;
mod parts;
mod period;
mod plain;
mod sidecar;
mod tagged;
mod values;

use std::ops::Range;
use std::path::PathBuf;

pub use array::Packed;
use headerless::Packing;
pub use open::OpenOptions;
use plain::Plain;
pub use sidecar::Sidecar;

use super::bytes::{self, Bytes};
use crate::error::{bad_input, require};
use crate::{Cfa, FrameLayout, Result, Size};

/// Frames in the layout that a [`Recording`] states.
trait Source: Send {
    /// A stream's length is known only once its end has been read.
    fn length(&self) -> Option<u64>;

    /// As [`Recording::read`].
    fn read(&mut self, first: u64, frames: &mut [u8]) -> Result<usize>;

    /// As `read` of one frame, of which only these bytes need be filled.
    fn read_part(&mut self, index: u64, frame: &mut [u8], _: Range<usize>) -> Result<bool> {
        Ok(self.read(index, frame)? == 1)
    }

    /// What was wrong with the part read so far.
    fn damage(&self) -> Option<String>;
}

/// How a fact about a recording is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// The caller said so.
    Option,
    /// A sidecar says so.
    Sidecar,
    /// The file's header or tags say so.
    Header,
    /// The spikes show it.
    Content,
    /// Nothing can show it, and this is usual for the form.
    Assumed,
}

/// What was found out on opening a recording, and how.
#[derive(Clone, Debug)]
pub struct Findings {
    /// Such as "tagged .dat in 3 files".
    pub form: String,
    /// How the size is known.
    pub size: Evidence,
    /// How the orientation is known.
    pub orientation: Evidence,
    /// How the colour pattern is known, or that there is one whose colours are unknown.
    pub cfa: Evidence,
    /// Spikes a frame at white, if a sidecar says.
    pub light: Option<f32>,
}

/// An open recording.
///
/// ```
/// use spikeglow::io::{OpenOptions, Recording};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("car.dat");
/// # std::fs::write(&path, [0x96; 80]).unwrap();
/// let mut recording = Recording::open(&path, &OpenOptions { size: Some("16x4".parse()?), ..OpenOptions::default() })?;
/// let layout = recording.layout();
/// let (mut frame, mut pixels) = (vec![0; layout.bytes()], vec![0; layout.size.pixels()]);
/// assert_eq!((recording.length(), recording.read(7, &mut frame)?), (Some(10), 1));
/// layout.unpack(&frame, &mut pixels);
/// assert_eq!(pixels[..4], [0, 1, 1, 0]);
/// # Ok::<_, spikeglow::Error>(())
/// ```
pub struct Recording {
    path: PathBuf,
    source: Box<dyn Source>,
    layout: FrameLayout,
    /// For a plain stream, which another from the same camera will share.
    packing: Option<Packing>,
    /// `None` for a mosaic of unknown colours.
    cfa: Option<Cfa>,
    findings: Findings,
    watch: Option<Box<dyn Fn() -> Result<()> + Send>>,
}

impl Recording {
    /// Frames that are in memory.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + 'static, layout: FrameLayout, cfa: Cfa) -> Self {
        let packing = Packing::aligned(layout);
        let source = Box::new(Plain { bytes: Box::new(bytes::Memory(bytes)), frame_bits: packing.frame_bits });
        let (size, orientation) = (Evidence::Option, Evidence::Option);
        let findings = Findings { form: "memory".into(), size, orientation, cfa: Evidence::Option, light: None };
        Self { path: "memory".into(), source, layout, packing: Some(packing), cfa: Some(cfa), findings, watch: None }
    }

    /// Calls `watch` before each read, and fails with its error. That lets a caller stop a long job.
    pub fn watch(&mut self, watch: impl Fn() -> Result<()> + Send + 'static) {
        self.watch = Some(Box::new(watch));
    }

    /// How [`Recording::read`] lays out a frame.
    pub fn layout(&self) -> FrameLayout {
        self.layout
    }

    /// The colour pattern. It is an error if there is one that nothing names: spikes can't tell red from blue.
    pub fn cfa(&self) -> Result<Cfa> {
        self.cfa.ok_or_else(|| {
            bad_input!(
                "{:?} is a colour mosaic, but nothing names its pattern; add --cfa rggb, bggr, grbg or gbrg \
                 (simulated sets are mostly rggb, and the real camera bggr), or --cfa none for grey",
                self.path
            )
        })
    }

    /// What was found out on opening it.
    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    /// Its whole frames. A pipe's and a tagged stream's are known only once their end has been read.
    pub fn length(&self) -> Option<u64> {
        self.source.length()
    }

    /// Its whole frames, reading to the end if need be. That uses up a pipe.
    pub fn count_frames(&mut self) -> Result<u64> {
        let (mut frame, mut probe) = (vec![0; self.layout.bytes()], 0);
        // In strides, so that the watch is heard.
        while self.length().is_none() && self.read(probe + 1024, &mut frame)? == 1 {
            probe += 1024;
        }
        Ok(self.length().unwrap_or(0))
    }

    /// Fills `frames` from frame `first` on, and counts the frames read. Fewer than fit means that the recording ends.
    /// A pipe can go back only within its first 64 MiB.
    pub fn read(&mut self, first: u64, frames: &mut [u8]) -> Result<usize> {
        self.watch.as_ref().map_or(Ok(()), |watch| watch())?;
        self.source.read(first, frames)
    }

    /// Fills `pixels` with 0 and 1, from the part of each upright frame that has this top-left corner and size.
    #[doc(hidden)]
    pub fn read_pixels(&mut self, frames: &[u64], corner: [u32; 2], size: Size, pixels: &mut [u8]) -> Result<()> {
        let (layout, [left, top]) = (self.layout, corner);
        let [right, bottom] = [left.saturating_add(size.width - 1), top.saturating_add(size.height - 1)];
        require!(right < layout.size.width && bottom < layout.size.height, "the part is not within {}", layout.size);
        let mut ends = [(left, top), (right, top), (left, bottom), (right, bottom)].map(|(x, y)| layout.bit(x, y) / 8);
        ends.sort();
        let mut frame = vec![0; layout.bytes()];
        for (&index, pixels) in frames.iter().zip(pixels.chunks_exact_mut(size.pixels())) {
            self.watch.as_ref().map_or(Ok(()), |watch| watch())?;
            let is_there = self.source.read_part(index, &mut frame, ends[0]..ends[3] + 1)?;
            require!(is_there, "{:?} has no frame {index}; open it again", self.path);
            layout.unpack_part(&frame, corner, size, pixels);
        }
        Ok(())
    }

    /// What was cut off or lost, as far as it has been read.
    pub fn damage(&self) -> Option<String> {
        self.source.damage()
    }

    /// So many frames at the start, or fewer where a pipe couldn't give them again.
    pub(crate) fn rereadable(&self, frames: usize) -> usize {
        if self.length().is_some() { frames } else { frames.min(bytes::REMEMBERED / 2 / self.layout.bytes()) }
    }
}
