//! The arrays in a `.npz` archive.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use flate2::CrcReader;
use flate2::read::DeflateDecoder;

use super::Header;
use crate::error::{bad_input, require};
use crate::io::bytes::{Bytes, Files, Reader, Section, Stream};
use crate::{Error, Result};

pub const MAGIC: &[u8] = b"PK\x03\x04";

/// Fails on the last byte if the checksum is wrong.
struct Checked<R> {
    inflated: CrcReader<R>,
    left: u64,
    crc: u32,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&mut self.inflated).take(self.left).read(buffer)?;
        self.left -= count as u64;
        if self.left == 0 && self.inflated.crc().sum() != self.crc {
            return Err(io::Error::other("its checksum is wrong"));
        }
        Ok(count)
    }
}

/// What to look for in an archive.
pub struct Wanted {
    /// For messages.
    pub name: &'static str,
    /// Whether an array of this shape could be it.
    pub fits: fn(&[u64]) -> bool,
    /// The keys that decide among several that fit.
    pub keys: &'static [&'static str],
    /// How much of a compressed array's start to keep, so that it can be read again cheaply.
    pub remembered: usize,
}

/// An array in an archive.
pub struct Entry {
    pub key: String,
    pub npy: Box<dyn Bytes>,
}

/// The array that `key` names, or else the only one that could be what is wanted.
pub fn find(path: &Path, key: Option<&str>, wanted: &Wanted) -> Result<Entry> {
    let damaged = |cause| bad_input!("{path:?} is not a whole .npz archive: {cause}; copy or save it again");
    let mut archive = zip::ZipArchive::new(File::open(path).map_err(Error::reading(path))?).map_err(damaged)?;
    let (mut keys, mut candidates) = (Vec::new(), Vec::new());
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        let Some(name) = String::from_utf8_lossy(entry.name_raw()).strip_suffix(".npy").map(String::from) else {
            continue;
        };
        let (start, len, crc) = (entry.data_start().unwrap_or(0), entry.size(), entry.crc32());
        let mut bytes: Box<dyn Bytes> = match entry.compression() {
            zip::CompressionMethod::STORE => {
                Box::new(Section { whole: Box::new(Files::new(vec![path.into()])?), start, len })
            }
            _ => {
                let owned = path.to_owned();
                let reopen = move || {
                    let mut file = File::open(&owned)?;
                    file.seek(io::SeekFrom::Start(start))?;
                    Ok(Box::new(Checked { inflated: CrcReader::new(DeflateDecoder::new(file)), left: len, crc })
                        as Reader)
                };
                Box::new(Stream::restartable(path, len, wanted.remembered, Box::new(reopen))?)
            }
        };
        // Labels may be of any type.
        let fits = |header: Header| (wanted.fits)(&header.shape);
        let is_candidate = key.map_or_else(|| Header::read(path, &mut *bytes).is_ok_and(fits), |key| key == name);
        keys.push(name.clone());
        if is_candidate {
            candidates.push(Entry { key: name, npy: bytes });
        }
    }
    require!(!keys.is_empty(), "{path:?} is a zip archive with no arrays; unpack it, and give the recording inside");
    if candidates.len() > 1 {
        keys = candidates.iter().map(|entry| entry.key.clone()).collect();
        candidates.retain(|entry| wanted.keys.contains(&entry.key.as_str()));
    }
    require!(
        candidates.len() == 1,
        "can't tell which of {keys:?} in {path:?} is the (T, H, W) {}; name it with --key",
        wanted.name
    );
    Ok(candidates.remove(0))
}
