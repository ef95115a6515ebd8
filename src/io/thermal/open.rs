//! Finds a thermal video's form from its content.

use std::path::{Path, PathBuf};

use super::array::{Array, BOSON_KEY, FRAMES};
use super::folder::{frames_in, pictures_in};
use super::movie::Movie;
use super::page::{Page, is_picture, opening_of};
use super::pictures::Pictures;
use super::tiff_file::Flavour;
use super::{Loaded, Samples, ThermalVideo};
use crate::error::{bad_input, require};
use crate::io::bytes::{Bytes, Files};
use crate::io::numpy::{self, npz};
use crate::io::{LazyArray, numbered_files};
use crate::{Error, Result};

/// If so many frames at the start are all bad, the rest will be too.
const MOST_TRIED: u64 = 64;

impl ThermalVideo {
    /// The files that [`ThermalVideo::open`] would look at: a folder's pictures, or else the file itself.
    pub(crate) fn files(path: &Path) -> Result<Vec<PathBuf>> {
        if path.is_dir() { pictures_in(path) } else { Ok(vec![path.into()]) }
    }

    /// Opens a folder of pictures, one picture, a multi-page TIFF, a `.npy` or `.npz` array, or a video file. The
    /// content decides the form, not the name. `key` names the array in a `.npz` where several could be the frames.
    pub fn open(path: &Path, key: Option<&str>) -> Result<Self> {
        let kind = path.metadata().map_err(Error::reading(path))?;
        require!(kind.is_dir() || kind.is_file(), "thermal video can't be read from a pipe; save {path:?} to a file");
        let opening = if kind.is_dir() { Vec::new() } else { Files::new(vec![path.into()])?.take(0, 32)? };
        require!(key.is_none() || opening.starts_with(npz::MAGIC), "{path:?} is not a .npz archive; leave out --key");
        require!(kind.is_dir() || !opening.is_empty(), "{path:?} is empty; record or copy it again");
        require!(
            !opening.starts_with(b"version https://git-lfs"),
            "{path:?} is a Git LFS pointer, not the video; fetch that with git lfs pull"
        );
        let mut video = if kind.is_dir() {
            let (files, timeline) = frames_in(path)?;
            Pictures::open(path, &files, timeline)?
        } else if let Some((array, key)) = array_at(path, &opening, key)? {
            return array.into_video(key.as_deref());
        } else if is_picture(&opening) {
            Pictures::open(path, &[path.into()], None)?
        } else {
            Movie::open(path)?
        };
        video.refuse_if_all_broken()?;
        Ok(video)
    }

    /// Reads an array of `(T, H, W)` as [`ThermalVideo::open`] reads one in a `.npy` file.
    #[doc(hidden)]
    pub fn from_array(array: LazyArray) -> Result<Self> {
        let (header, bytes) = array.open()?;
        Array::with_header(LazyArray::name(), header, bytes)?.into_video(None)
    }

    /// Whether this is a thermal video rather than spikes, if it is either. An array of bytes is left to spikes.
    #[doc(hidden)]
    pub fn is_plainly_at(path: &Path, key: Option<&str>) -> bool {
        if path.is_dir() {
            let has_no_spikes = numbered_files(path, &["dat"]).is_ok_and(|parts| parts.is_empty());
            return has_no_spikes && pictures_in(path).is_ok_and(|pictures| !pictures.is_empty());
        }
        // Reading a pipe would use it up.
        let opening = if path.is_file() { opening_of(path) } else { Vec::new() };
        match array_at(path, &opening, key) {
            Ok(Some((mut array, key))) => {
                key.is_some_and(|key| key == BOSON_KEY) || array.has_grey_values().unwrap_or(false)
            }
            _ if Flavour::of(&opening).is_some() => true,
            // Some pictures have a mark of two bytes, which spikes may have by chance, but never a whole header.
            _ if is_picture(&opening) => Page::all_in(path).iter().any(|page| page.facts.is_ok()),
            // MP4 and MOV, AVI, and Matroska.
            _ => [(4, b"ftyp"), (8, b"AVI "), (0, b"\x1a\x45\xdf\xa3")]
                .iter()
                .any(|&(at, magic)| opening.get(at..at + 4) == Some(magic)),
        }
    }

    /// False colour or an unknown compression is a fault of the whole video, and no reason to bridge every frame.
    fn refuse_if_all_broken(&mut self) -> Result<()> {
        let (mut samples, mut refusal) = (Samples::default(), None);
        for index in 0..self.store.length().unwrap_or(u64::MAX).min(MOST_TRIED) {
            match self.store.load(index, &mut samples)? {
                Loaded::Whole if samples.mend(self.size).is_ok() => return Ok(()),
                Loaded::Whole => {}
                Loaded::Broken(cause) => _ = refusal.get_or_insert(bad_input!("{} {cause}", self.store.name(index))),
                Loaded::End => break,
            }
        }
        refusal.map_or(Ok(()), Err)
    }
}

/// The array in a file that starts so, and its key in an archive. Nothing if it isn't NumPy's.
fn array_at(path: &Path, opening: &[u8], key: Option<&str>) -> Result<Option<(Array, Option<String>)>> {
    Ok(if opening.starts_with(npz::MAGIC) {
        let entry = npz::find(path, key, &FRAMES)?;
        Some((Array::open(path, entry.npy)?, Some(entry.key)))
    } else if opening.starts_with(numpy::MAGIC) {
        Some((Array::open(path, Box::new(Files::new(vec![path.into()])?))?, None))
    } else {
        None
    })
}
