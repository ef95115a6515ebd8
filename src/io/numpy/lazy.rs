//! An array that the caller holds, read as if it were a `.npy` file.

use std::path::Path;

use npyz::{DType, Order};

use super::{Header, squeezed};
use crate::Result;
use crate::error::bad_input;
use crate::io::bytes::{Bytes, copied, copy_from};

/// An array's elements in C order, a block at a time.
pub trait Elements: Send {
    /// The bytes from this offset to the end of their block: at least one.
    fn starting_at(&mut self, offset: u64) -> Result<&[u8]>;
}

/// An array whose elements are asked for only as they are needed.
pub struct LazyArray {
    /// As NumPy spells it, such as `<f4`.
    pub dtype: String,
    /// The length of each axis.
    pub shape: Vec<u64>,
    /// What it holds.
    pub elements: Box<dyn Elements>,
}

impl LazyArray {
    /// What stands for its path in messages.
    pub(crate) fn name() -> &'static Path {
        Path::new("array")
    }

    pub(in crate::io) fn open(self) -> Result<(Header, Box<dyn Bytes>)> {
        let unusable = |_| bad_input!("the array holds {}; give bool, integers or floats", self.dtype);
        let dtype = DType::Plain(self.dtype.parse().map_err(unusable)?);
        Ok((Header { shape: squeezed(&self.shape), dtype, order: Order::C, start: 0 }, Box::new(self)))
    }
}

impl Bytes for LazyArray {
    /// The header bounds every read.
    fn len(&self) -> Option<u64> {
        None
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let mut done = 0;
        while done < buffer.len() {
            done += copy_from(self.elements.starting_at(offset + done as u64)?, 0, &mut buffer[done..]);
        }
        Ok(done)
    }

    fn view<'a>(&'a mut self, path: &Path, offset: u64, len: usize, scratch: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        match self.elements.starting_at(offset)?.len() >= len {
            true => Ok(&self.elements.starting_at(offset)?[..len]),
            false => copied(self, path, offset, len, scratch),
        }
    }
}
