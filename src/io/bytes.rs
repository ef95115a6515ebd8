//! Where a recording's bytes come from: files, memory, or a stream that only goes forwards.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::error::{bad_input, require};
use crate::{Error, Result};

pub trait Bytes: Send {
    /// Unknown for a pipe until its end.
    fn len(&self) -> Option<u64>;

    /// Whether going back may mean reading much of it again.
    fn is_sequential(&self) -> bool {
        false
    }

    /// Fills `buffer`, or as much as there is, and counts the bytes.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<usize>;

    /// Fills `buffer` with bytes that a header has promised.
    fn read_all(&mut self, path: &Path, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let count = self.read_at(offset, buffer)?;
        require!(count == buffer.len(), "{path:?} ends before its header says; copy or save it again");
        Ok(())
    }

    /// As `read_all`, but bytes that are in memory stay where they are.
    fn view<'a>(&'a mut self, path: &Path, offset: u64, len: usize, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        copied(self, path, offset, len, scratch)
    }

    fn take(&mut self, offset: u64, most: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.len().map_or(most, |len| len.saturating_sub(offset).min(most as u64) as usize)];
        let count = self.read_at(offset, &mut bytes)?;
        bytes.truncate(count);
        Ok(bytes)
    }
}

/// A [`Bytes::view`] of bytes that must be copied.
pub fn copied<'a>(
    bytes: &mut (impl Bytes + ?Sized),
    path: &Path,
    offset: u64,
    len: usize,
    scratch: &'a mut Vec<u8>,
) -> Result<&'a [u8]> {
    scratch.resize(len.max(scratch.len()), 0);
    bytes.read_all(path, offset, &mut scratch[..len]).map(|()| &scratch[..len])
}

pub struct Memory<T>(pub T);

impl<T: AsRef<[u8]> + Send> Bytes for Memory<T> {
    fn len(&self) -> Option<u64> {
        Some(self.0.as_ref().len() as u64)
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        Ok(copy_from(self.0.as_ref(), offset, buffer))
    }
}

/// Copies what `source` has from `offset` on, and counts the bytes.
pub fn copy_from(source: &[u8], offset: u64, buffer: &mut [u8]) -> usize {
    let rest = &source[offset.min(source.len() as u64) as usize..];
    let count = rest.len().min(buffer.len());
    buffer[..count].copy_from_slice(&rest[..count]);
    count
}

/// Files end to end. Only one is open at a time.
pub struct Files {
    /// Each with the offset at which it ends.
    parts: Vec<(PathBuf, u64)>,
    open: Option<(usize, File)>,
}

impl Files {
    pub fn new(paths: Vec<PathBuf>) -> Result<Self> {
        let mut end = 0;
        let part = |path: PathBuf| {
            end += path.metadata().map_err(Error::reading(&path))?.len();
            Ok((path, end))
        };
        Ok(Self { parts: paths.into_iter().map(part).collect::<Result<_>>()?, open: None })
    }
}

impl Bytes for Files {
    fn len(&self) -> Option<u64> {
        Some(self.parts.last().map_or(0, |(_, end)| *end))
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let mut done = 0;
        while done < buffer.len() {
            let at = offset + done as u64;
            let index = self.parts.partition_point(|(_, end)| *end <= at);
            let Some((path, end)) = self.parts.get(index) else { break };
            let file = match &mut self.open {
                Some((open, file)) if *open == index => file,
                other => &mut other.insert((index, File::open(path).map_err(Error::reading(path))?)).1,
            };
            let start = index.checked_sub(1).map_or(0, |before| self.parts[before].1);
            let count = (end - at).min((buffer.len() - done) as u64) as usize;
            let read =
                file.seek(SeekFrom::Start(at - start)).and_then(|_| file.read_exact(&mut buffer[done..done + count]));
            read.map_err(Error::reading(path))?;
            done += count;
        }
        Ok(done)
    }
}

/// A part of other bytes.
pub struct Section {
    pub whole: Box<dyn Bytes>,
    pub start: u64,
    pub len: u64,
}

impl Bytes for Section {
    fn len(&self) -> Option<u64> {
        Some(self.whole.len().map_or(self.len, |whole| whole.saturating_sub(self.start).min(self.len)))
    }

    fn is_sequential(&self) -> bool {
        self.whole.is_sequential()
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let count = self.len.saturating_sub(offset).min(buffer.len() as u64) as usize;
        if count == 0 { Ok(0) } else { self.whole.read_at(self.start + offset, &mut buffer[..count]) }
    }

    fn view<'a>(&'a mut self, path: &Path, offset: u64, len: usize, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        match offset + len as u64 <= self.len {
            true => self.whole.view(path, self.start + offset, len, scratch),
            false => copied(self, path, offset, len, scratch),
        }
    }
}

/// How much of its start a stream of spikes keeps, for finding its layout and its gain.
pub const REMEMBERED: usize = 64 << 20;

pub type Reader = Box<dyn Read + Send>;
type Reopen = Box<dyn Fn() -> io::Result<Reader> + Send>;

/// A pipe, or compressed data. The latter goes back by starting again.
pub struct Stream {
    path: PathBuf,
    reader: Reader,
    reopen: Option<Reopen>,
    /// Its first bytes, up to `remembered` of them.
    opening: Vec<u8>,
    remembered: usize,
    position: u64,
    len: Option<u64>,
}

impl Stream {
    pub fn pipe(path: &Path, reader: Reader) -> Self {
        Self {
            path: path.into(),
            reader,
            reopen: None,
            opening: Vec::new(),
            remembered: REMEMBERED,
            position: 0,
            len: None,
        }
    }

    pub fn restartable(path: &Path, len: u64, remembered: usize, reopen: Reopen) -> Result<Self> {
        let reader = reopen().map_err(Error::reading(path))?;
        Ok(Self { len: Some(len), remembered, reopen: Some(reopen), ..Self::pipe(path, reader) })
    }

    /// Reads on until `buffer` is full or the stream ends.
    fn advance(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let mut done = 0;
        while done < buffer.len() {
            match self.reader.read(&mut buffer[done..]) {
                Ok(0) => {
                    self.len = Some(self.position + done as u64);
                    break;
                }
                Ok(count) => done += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) if self.reopen.is_some() => {
                    return Err(bad_input!("{:?} is damaged: {cause}; copy or save it again", self.path));
                }
                Err(cause) => return Err(Error::reading(&self.path)(cause)),
            }
        }
        if self.position == self.opening.len() as u64 {
            self.opening.extend(&buffer[..done.min(self.remembered - self.opening.len())]);
        }
        self.position += done as u64;
        Ok(done)
    }
}

impl Bytes for Stream {
    fn len(&self) -> Option<u64> {
        self.len
    }

    fn is_sequential(&self) -> bool {
        true
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let remembered = copy_from(&self.opening, offset, buffer);
        let (offset, rest) = (offset + remembered as u64, &mut buffer[remembered..]);
        if rest.is_empty() || self.len.is_some_and(|len| offset >= len) {
            return Ok(remembered);
        }
        if offset < self.position {
            let Some(reopen) = &self.reopen else {
                return Err(bad_input!(
                    "this needs to read {:?} twice, and a pipe can't go back; save it to a file",
                    self.path
                ));
            };
            (self.reader, self.position) = (reopen().map_err(Error::reading(&self.path))?, 0);
        }
        let mut skipped = vec![0; (offset - self.position).min(1 << 20) as usize];
        while self.position < offset {
            let count = (offset - self.position).min(skipped.len() as u64) as usize;
            if self.advance(&mut skipped[..count])? < count {
                return Ok(remembered);
            }
        }
        Ok(remembered + self.advance(rest)?)
    }
}
