//! NumPy's `.npy` and `.npz` files, whatever they hold.

mod fortran;
mod lazy;
pub mod npz;

use std::path::Path;

pub use fortran::Transposed;
pub use lazy::{Elements, LazyArray};
use npyz::{DType, NpyHeader, Order};

use super::bytes::{Bytes, Memory, Section};
use crate::Result;
use crate::error::{bad_input, require};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a header over 10,000 bytes.
const LONGEST_HEADER: usize = 1 << 14;
/// A petabyte: no file is larger, and no product of sizes overflows.
const LARGEST: f64 = (1u64 << 50) as f64;

/// What a `.npy` header says.
pub struct Header {
    /// Without the axes of length 1 that batches and channels add.
    pub shape: Vec<u64>,
    pub dtype: DType,
    pub order: Order,
    start: u64,
}

impl Header {
    pub fn read(path: &Path, bytes: &mut dyn Bytes) -> Result<Self> {
        let opening = bytes.take(0, LONGEST_HEADER)?;
        let damaged = |cause: &dyn ToString| {
            bad_input!(
                "{path:?} has a damaged .npy header: {}; save it again",
                cause.to_string().lines().next().unwrap_or_default()
            )
        };
        let end = match opening.get(MAGIC.len()..) {
            Some(&[1, _, a, b, ..]) => 10 + u64::from(u16::from_le_bytes([a, b])),
            Some(&[_, _, a, b, c, d, ..]) => 12 + u64::from(u32::from_le_bytes([a, b, c, d])),
            _ => u64::MAX,
        };
        let text = opening.get(..end as usize).ok_or_else(|| damaged(&"it is cut off, or too long"))?;
        // A plain array has one pair of each. The parser's time doubles with each level of nesting.
        let brackets = text[10..].iter().filter(|byte| b"([{".contains(byte)).count();
        require!(brackets <= 4, "{path:?} holds records, not a plain array; save the frames alone as (T, H, W)");
        // The parser multiplies the sizes unchecked.
        let numbers = text[10..]
            .split(|byte| !byte.is_ascii_digit())
            .filter_map(|digits| str::from_utf8(digits).ok()?.parse::<f64>().ok());
        let claimed: f64 = numbers.map(|number| number.max(1.0)).product();
        require!(claimed <= LARGEST, "{path:?} claims {claimed:.0e} bytes, more than any file holds; save it again");
        let header = NpyHeader::from_reader(text).map_err(|cause| damaged(&cause))?;
        Ok(Self { shape: squeezed(header.shape()), dtype: header.dtype(), order: header.order(), start: end })
    }

    /// As [`Header::elements`], in C order.
    pub fn slabs(
        &self,
        path: &Path,
        npy: Box<dyn Bytes>,
        shape: [u64; 3],
        element: usize,
    ) -> Result<(Box<dyn Bytes>, u64)> {
        let (data, present) = self.elements(path, npy, shape, element)?;
        Ok((if self.order == Order::C { data } else { Box::new(Transposed::new(data, shape, element)) }, present))
    }

    /// The array's elements as they are stored, and how many indices of its first axis are whole. No side may be 0.
    pub fn elements(
        &self,
        path: &Path,
        npy: Box<dyn Bytes>,
        shape: [u64; 3],
        element: usize,
    ) -> Result<(Box<dyn Bytes>, u64)> {
        let slab_bytes = shape[1] * shape[2] * element as u64;
        let data = Box::new(Section { whole: npy, start: self.start, len: shape[0] * slab_bytes });
        let present = data.len().unwrap_or(0) / slab_bytes;
        require!(present > 0, "{path:?} holds no whole frame; copy or save it again");
        require!(
            self.order == Order::C || present == shape[0],
            "{path:?} is cut off, which in Fortran order harms every frame; copy it again"
        );
        Ok((data, present))
    }
}

fn squeezed(shape: &[u64]) -> Vec<u64> {
    let mut shape = shape.to_vec();
    while let Some(axis) = shape.iter().position(|&length| length == 1).filter(|_| shape.len() > 3) {
        shape.remove(axis);
    }
    shape
}

/// The shape and the values of a `.npy` of little-endian float32 in C order.
pub fn floats_of(path: &Path, npy: Vec<u8>) -> Result<(Vec<u64>, Vec<f32>)> {
    let mut bytes = Memory(npy);
    let Header { shape, dtype, order, start } = Header::read(path, &mut bytes)?;
    let values: Vec<f32> = bytes.0[start as usize..].as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let whole = shape.iter().try_fold(1u64, |count, length| count.checked_mul(*length)) == Some(values.len() as u64);
    require!(
        dtype.descr() == "'<f4'" && order == Order::C && whole,
        "{path:?} has an array that is not whole float32 in C order; save it so"
    );
    Ok((shape, values))
}
