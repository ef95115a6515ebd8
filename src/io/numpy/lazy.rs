//! An array that the caller holds, read as if it were a `.npy` file.

use std::path::Path;

use npyz::{DType, Order};

use super::{Header, squeezed};
use crate::Result;
use crate::error::bad_input;
use crate::io::bytes::Bytes;

type Read = Box<dyn FnMut(u64, &mut [u8]) -> Result<()> + Send>;

/// An array whose elements are asked for only as they are needed.
pub struct LazyArray {
    /// As NumPy spells it, such as `<f4`.
    pub dtype: String,
    /// The length of each axis.
    pub shape: Vec<u64>,
    /// Fills a buffer with the elements in C order, from an offset in bytes.
    pub read: Read,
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
        (self.read)(offset, buffer).map(|()| buffer.len())
    }
}
