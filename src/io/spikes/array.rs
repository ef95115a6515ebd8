//! NumPy arrays of spikes, as numbers or as packed bits.

use std::path::{Path, PathBuf};

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::bytes::{Memory, Section};
use super::fortran::Transposed;
use super::{Bytes, Source};
use crate::error::{bad_input, require};
use crate::kernels::vectorised;
use crate::{FrameLayout, Orientation, Result, Size};

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a header over 10,000 bytes.
const LONGEST_HEADER: usize = 1 << 14;
/// A petabyte: no file is larger, and no product of sizes overflows.
const LARGEST: f64 = (1u64 << 50) as f64;

/// The axis along which an array's bits are packed, lowest bit first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Packed {
    /// A byte holds eight frames of a pixel
    Time,
    /// A byte holds eight pixels of a row
    Width,
}

/// What a `.npy` header says.
pub struct Header {
    /// Without the axes of length 1 that batches and channels add.
    pub shape: Vec<u64>,
    dtype: DType,
    order: Order,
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
        require!(brackets <= 4, "{path:?} holds records, not a plain array; save the spikes alone as (T, H, W)");
        // The parser multiplies the sizes unchecked.
        let numbers = text[10..]
            .split(|byte| !byte.is_ascii_digit())
            .filter_map(|digits| str::from_utf8(digits).ok()?.parse::<f64>().ok());
        let claimed: f64 = numbers.map(|number| number.max(1.0)).product();
        require!(claimed <= LARGEST, "{path:?} claims {claimed:.0e} bytes, more than any file holds; save it again");
        let header = NpyHeader::from_reader(text).map_err(|cause| damaged(&cause))?;
        let mut shape = header.shape().to_vec();
        while let Some(axis) = shape.iter().position(|&length| length == 1).filter(|_| shape.len() > 3) {
            shape.remove(axis);
        }
        Ok(Self { shape, dtype: header.dtype(), order: header.order(), start: end })
    }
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

/// The bytes of an element that is 0, 1 or 255, each filled out with zeros.
struct Values {
    size: usize,
    spike: [u64; 2],
    /// A float's zero may have its sign set.
    sign: u64,
}

impl Values {
    fn of(path: &Path, dtype: &DType) -> Result<Self> {
        let unusable = || {
            bad_input!("{path:?} holds {}, and spikes are bool, integers or floats; save them as uint8", dtype.descr())
        };
        let DType::Plain(plain) = dtype else { return Err(unusable()) };
        let size = plain.size_field() as usize;
        let values = match (plain.type_char(), size) {
            (TypeChar::Bool | TypeChar::Int | TypeChar::Uint, 1 | 2 | 4 | 8) => [1, 255, 0],
            (TypeChar::Float, 2) => [0x3c00, 0x5bf8, 0x8000],
            (TypeChar::Float, 4) => [1f32, 255.0, -0.0].map(|value| value.to_bits().into()),
            (TypeChar::Float, 8) => [1f64, 255.0, -0.0].map(f64::to_bits),
            _ => return Err(unusable()),
        };
        let [one, full, sign] = values.map(|value| {
            if plain.endianness() == Endianness::Big { value.swap_bytes() >> (64 - 8 * size) } else { value }
        });
        Ok(Self { size, spike: [one, full], sign })
    }

    /// Turns each element into one byte, at the front: 0, 1, or 2 for a value that is no spike.
    fn narrow(&self, elements: &mut [u8]) {
        match self.size {
            2 => self.narrow_from::<2>(elements),
            4 => self.narrow_from::<4>(elements),
            8 => self.narrow_from::<8>(elements),
            _ => {}
        }
    }

    fn narrow_from<const SIZE: usize>(&self, elements: &mut [u8]) {
        let narrowed = |element: &[u8; SIZE]| {
            let value = u64::from_le_bytes(std::array::from_fn(|byte| element.get(byte).copied().unwrap_or(0)));
            2 * u8::from(value & !self.sign != 0) - u8::from((value == self.spike[0]) | (value == self.spike[1]))
        };
        let bytes: Vec<u8> = vectorised!(_ => elements.as_chunks().0.iter().map(narrowed).collect());
        elements[..bytes.len()].copy_from_slice(&bytes);
    }
}

/// Packs whole groups of 64 bytes into bits, one for each byte in which `bit` is set. False if any is not 0, 1 or 255.
fn pack(bytes: &[u8], bit: u8, packed: &mut [u8]) -> bool {
    vectorised!(simd => {
        let mut largest = u8x64::splat(simd, 0);
        for (bytes, packed) in bytes.as_chunks().0.iter().zip(packed.chunks_mut(8)) {
            let bytes = u8x64::load_array(simd, *bytes);
            // 255 wraps round to 0.
            largest = largest.max(bytes + 1);
            let bits = (bytes & bit).simd_ne(0).to_bitmask().to_le_bytes();
            match packed.first_chunk_mut() {
                Some(whole) => *whole = bits,
                None => packed.iter_mut().zip(bits).for_each(|(byte, bits)| *byte = bits),
            }
        }
        largest.reduce_max() <= 2
    })
}

pub struct Array {
    path: PathBuf,
    /// In C order.
    data: Box<dyn Bytes>,
    values: Values,
    packed: Option<Packed>,
    pub layout: FrameLayout,
    /// The bytes for one index of the first axis, and how many the header promises.
    slab_bytes: usize,
    slabs: u64,
    length: u64,
    /// The slab that `slab` holds, padded to whole groups.
    loaded: Option<u64>,
    slab: Vec<u8>,
}

impl Array {
    pub fn open(path: &Path, mut bytes: Box<dyn Bytes>, packed: Option<Packed>) -> Result<Self> {
        let Header { shape, dtype, order, start } = Header::read(path, &mut *bytes)?;
        let values = Values::of(path, &dtype)?;
        let [slabs, height, row] = shape[..] else {
            return Err(bad_input!("{path:?} has the shape {shape:?}, and spikes are (T, H, W); save them so"));
        };
        require!(
            packed.is_none() || values.size == 1,
            "{path:?} holds {}, and packed bits are uint8; leave out --packed",
            dtype.descr()
        );
        let width = if packed == Some(Packed::Width) { row.saturating_mul(8) } else { row };
        let size = Size::new(width, height).map_err(|cause| bad_input!("{path:?}, read as (T, H, W): {cause}"))?;
        let slab_bytes = (height * row) as usize * values.size;

        let mut data: Box<dyn Bytes> = Box::new(Section { whole: bytes, start, len: slabs * slab_bytes as u64 });
        let present = data.len().unwrap_or(0) / slab_bytes as u64;
        require!(present > 0, "{path:?} holds no whole frame; copy or save it again");
        if order == Order::Fortran {
            require!(present == slabs, "{path:?} is cut off, which in Fortran order harms every frame; copy it again");
            data = Box::new(Transposed::new(data, [slabs, height, row], values.size));
        }
        let layout = FrameLayout { size, row_bits: size.width, orientation: Orientation::None };
        let (path, slab) = (path.into(), vec![0; slab_bytes.next_multiple_of(64 * values.size)]);
        let mut array =
            Self { path, data, values, packed, layout, slab_bytes, slabs, length: present, loaded: None, slab };
        array.drop_padding()?;
        Ok(array)
    }

    /// Packing fills out the last byte with zeros. Frames or columns at the end that never fire are taken for those.
    fn drop_padding(&mut self) -> Result<()> {
        let unused = |bytes: &mut dyn Iterator<Item = &u8>| bytes.fold(0, |all, byte| all | byte).leading_zeros() % 8;
        match self.packed {
            Some(Packed::Time) => {
                self.load(self.length - 1)?;
                self.length = 8 * self.length - u64::from(unused(&mut self.slab.iter()));
            }
            Some(Packed::Width) => {
                let (opening, row) =
                    (self.data.take(0, (64 * self.slab_bytes).min(1 << 24))?, self.layout.row_bits as usize / 8);
                self.layout.size.width -= unused(&mut opening.iter().skip(row - 1).step_by(row));
            }
            None => {}
        }
        Ok(())
    }

    fn load(&mut self, index: u64) -> Result<()> {
        if self.loaded.take() != Some(index) {
            let count = self.data.read_at(index * self.slab_bytes as u64, &mut self.slab[..self.slab_bytes])?;
            require!(count == self.slab_bytes, "{:?} ends before its header says; copy or save it again", self.path);
            self.values.narrow(&mut self.slab);
        }
        self.loaded = Some(index);
        Ok(())
    }
}

impl Source for Array {
    fn length(&self) -> Option<u64> {
        Some(self.length)
    }

    fn read(&mut self, first: u64, frames: &mut [u8]) -> Result<usize> {
        let mut count = 0;
        for (index, frame) in (first..self.length).zip(frames.chunks_exact_mut(self.layout.bytes())) {
            self.load(if self.packed == Some(Packed::Time) { index / 8 } else { index })?;
            let bytes = &self.slab[..self.slab.len() / self.values.size];
            match self.packed {
                Some(Packed::Width) => frame.copy_from_slice(&bytes[..self.slab_bytes]),
                Some(Packed::Time) => _ = pack(bytes, 1 << (index % 8), frame),
                None => {
                    require!(
                        pack(bytes, 1, frame),
                        "{:?} holds values other than 0, 1 and 255 in frame {index}: grey values are not spikes{}",
                        self.path,
                        if self.values.size == 1 {
                            ", and packed bits need --packed time or --packed width"
                        } else {
                            ""
                        }
                    );
                }
            }
            count += 1;
        }
        Ok(count)
    }

    fn damage(&self) -> Option<String> {
        let present = self.data.len()? / self.slab_bytes as u64;
        (present < self.slabs)
            .then(|| format!("the array is cut off after {present} of {} along its first axis", self.slabs))
    }
}
