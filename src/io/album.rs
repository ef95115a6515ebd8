//! A folder of pictures named by frame, which other threads encode while the next images are computed.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};

use super::write_image;
use crate::{Error, ImageLayout, Result};

/// The most that may wait for an encoder, unless one image is more.
const WAITING_BYTES: usize = 256 << 20;

/// How a picture's writing went, and its image's memory.
type Written = (Result<()>, Vec<u8>);

pub struct Album {
    folder: PathBuf,
    layout: ImageLayout,
    format: String,
    done: Sender<Written>,
    written: Receiver<Written>,
    in_flight: usize,
}

impl Album {
    pub fn create(folder: &Path, layout: ImageLayout, format: String) -> Result<Self> {
        std::fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        let (done, written) = channel();
        Ok(Self { folder: folder.into(), layout, format, done, written, in_flight: 0 })
    }

    /// Its error may be an earlier picture's.
    pub fn push(&mut self, frame: u64, image: &[u8]) -> Result<()> {
        let most = (WAITING_BYTES / image.len()).clamp(1, rayon::current_num_threads() + 1);
        let mut copy = if self.in_flight < most { Vec::new() } else { self.wait_for_one()? };
        image.clone_into(&mut copy);
        let (path, layout, done) =
            (self.folder.join(format!("{frame:06}.{}", self.format)), self.layout, self.done.clone());
        rayon::spawn(move || drop(done.send((write_image(&path, layout, &copy), copy))));
        self.in_flight += 1;
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        (0..self.in_flight).try_for_each(|_| self.wait_for_one().map(drop))
    }

    fn wait_for_one(&mut self) -> Result<Vec<u8>> {
        let (outcome, memory) = self.written.recv().expect("the album holds a sender");
        self.in_flight -= 1;
        outcome.map(|()| memory)
    }
}

impl Drop for Album {
    /// A process that ended first would leave their drafts behind.
    fn drop(&mut self) {
        self.written.iter().take(self.in_flight).for_each(drop);
    }
}
