//! Spike recordings, read a few frames at a time.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::Sidecar;
use crate::error::{bad_input, require};
use crate::{Cfa, Error, FrameLayout, Orientation, Result, Size};

/// What the user knows of a recording. It wins over a sidecar.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct OpenOptions {
    /// The frames' size, for files that don't say
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,
    /// The colour pattern of the upright image [default: the sidecar's, or none]
    #[arg(long)]
    pub cfa: Option<Cfa>,
    /// How stored rows become upright [default: the sidecar's, or flip]
    #[arg(long)]
    pub orient: Option<Orientation>,
}

trait Bytes: Read + Seek + Send {}
impl<T: Read + Seek + Send> Bytes for T {}

/// An open recording.
pub struct Recording {
    path: PathBuf,
    bytes: Box<dyn Bytes>,
    layout: FrameLayout,
    cfa: Cfa,
    length: u64,
}

impl Recording {
    /// Opens a plain `.dat` file.
    pub fn open(path: &Path, options: &OpenOptions) -> Result<Self> {
        let file = File::open(path).map_err(Error::reading(path))?;
        let metadata = file.metadata().map_err(Error::reading(path))?;
        require!(metadata.is_file(), "{path:?} is not a file; give a .dat recording");
        require!(metadata.len() > 0, "{path:?} is empty; record or copy it again");
        let sidecar = Sidecar::beside(path)?;
        let stated = sidecar.as_ref().map(|sidecar| Size::new(sidecar.width.into(), sidecar.height.into()));
        let size = options
            .size
            .map(Ok)
            .or(stated)
            .ok_or_else(|| bad_input!("{path:?} doesn't say its size; add --size WxH"))??;
        let orientation =
            options.orient.or(sidecar.as_ref().map(|sidecar| sidecar.orientation)).unwrap_or(Orientation::Flip);
        let layout = FrameLayout { orientation, ..FrameLayout::plain(size) };
        let length = metadata.len() / layout.bytes() as u64;
        require!(length > 0, "{path:?} has {} bytes, less than one {size} frame; check --size", metadata.len());
        let cfa = options.cfa.or(sidecar.map(|sidecar| sidecar.cfa)).unwrap_or_default();
        Ok(Self { path: path.into(), bytes: Box::new(file), layout, cfa, length })
    }

    /// Frames that are in memory.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + 'static, layout: FrameLayout, cfa: Cfa) -> Self {
        let length = (bytes.as_ref().len() / layout.bytes()) as u64;
        Self { path: "memory".into(), bytes: Box::new(Cursor::new(bytes)), layout, cfa, length }
    }

    /// How [`Recording::read`] lays out a frame.
    pub fn layout(&self) -> FrameLayout {
        self.layout
    }

    /// The colour pattern.
    pub fn cfa(&self) -> Cfa {
        self.cfa
    }

    /// Its whole frames, where that is known.
    pub fn length(&self) -> Option<u64> {
        Some(self.length)
    }

    /// Fills `frames` from frame `first` on, and counts the frames read. Fewer than fit means that the recording ends.
    pub fn read(&mut self, first: u64, frames: &mut [u8]) -> Result<usize> {
        let size = self.layout.bytes();
        let count = self.length.saturating_sub(first).min((frames.len() / size) as u64) as usize;
        let sought = self.bytes.seek(SeekFrom::Start(first.min(self.length) * size as u64));
        sought.and_then(|_| self.bytes.read_exact(&mut frames[..count * size])).map_err(Error::reading(&self.path))?;
        Ok(count)
    }
}
