//! NumPy arrays of spikes, as numbers or as packed bits.

use std::path::{Path, PathBuf};

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use npyz::{DType, Endianness, TypeChar};

use super::Source;
use crate::error::{bad_input, require};
use crate::io::bytes::Bytes;
use crate::io::numpy::Header;
use crate::kernels::vectorised;
use crate::{FrameLayout, Orientation, Result, Size};

/// The axis along which an array's bits are packed, lowest bit first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Packed {
    /// A byte holds eight frames of a pixel
    Time,
    /// A byte holds eight pixels of a row
    Width,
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
    pub fn open(path: &Path, header: Header, bytes: Box<dyn Bytes>, packed: Option<Packed>) -> Result<Self> {
        let (shape, dtype) = (&header.shape, &header.dtype);
        let values = Values::of(path, dtype)?;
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

        let (data, present) = header.slabs(path, bytes, [slabs, height, row], values.size)?;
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
