//! Frames in a video file, through the user's ffmpeg.

use std::path::{Path, PathBuf};

use super::{Loaded, Samples, Store, ThermalVideo};
use crate::error::bad_input;
use crate::io::VideoReader;
use crate::{Result, Size};

pub struct Movie {
    path: PathBuf,
    reader: VideoReader,
    /// The frames that `reader` has given, and the last of them.
    given: u64,
    last: image::DynamicImage,
    length: Option<u64>,
}

/// Colour is kept so that false colour shows.
fn start(path: &Path) -> Result<VideoReader> {
    VideoReader::open_as(path, "gray|gray16be|rgb24|rgb48be")
}

impl Movie {
    pub fn open(path: &Path) -> Result<ThermalVideo> {
        let mut reader = start(path)?;
        let last = reader.next().unwrap_or_else(|| Err(bad_input!("it has no frames"))).map_err(|cause| {
            bad_input!(
                "{path:?} is no picture, NumPy array or video ({cause}); give one of those, or a folder of frames"
            )
        })?;
        let size = Size::of(&last).map_err(|cause| bad_input!("{path:?}: {cause}"))?;
        let form = format!("video, {}-bit", last.color().bits_per_pixel() / u16::from(last.color().channel_count()));
        Ok(ThermalVideo::new(Self { path: path.into(), reader, given: 1, last, length: None }, None, size, form))
    }
}

impl Store for Movie {
    fn length(&self) -> Option<u64> {
        self.length
    }

    fn load(&mut self, index: u64, samples: &mut Samples) -> Result<Loaded> {
        if index.saturating_add(1) < self.given {
            (self.reader, self.given) = (start(&self.path)?, 0);
        }
        while self.given <= index {
            if self.length == Some(self.given) {
                return Ok(Loaded::End);
            }
            match self.reader.next() {
                Some(Ok(picture)) => (self.last, self.given) = (picture, self.given + 1),
                Some(Err(cause)) => {
                    log::warn!("warning: {cause}; {} frames were read, and any lost ones shift the rest", self.given);
                    self.length = Some(self.given);
                }
                None => self.length = Some(self.given),
            }
        }
        Ok(Samples::of_picture(self.last.clone())
            .map(|grey| *samples = grey)
            .map_or_else(Loaded::Broken, |()| Loaded::Whole))
    }

    fn name(&self, _: u64) -> String {
        format!("{:?}", self.path)
    }
}
