//! NumPy arrays of spikes, as numbers or as packed bits.

use std::path::{Path, PathBuf};

use npyz::Order;

use super::Source;
use super::values::{PackedSeries, Values};
use crate::error::{bad_input, require};
use crate::io::bytes::Bytes;
use crate::io::numpy::{Header, Transposed};
use crate::kernels::vectorised;
use crate::{FrameLayout, Orientation, Result, Size, bits};

/// The axis along which an array's bits are packed, lowest bit first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Packed {
    /// A byte holds eight frames of a pixel
    Time,
    /// A byte holds eight pixels of a row
    Width,
}

/// What one index of the first axis holds.
enum Slab {
    /// A frame, with a number for each pixel.
    Numbers(Values),
    /// A frame as it is read.
    Bits,
    /// Eight frames. The last slab that was read is kept.
    Octets { loaded: Option<u64>, bytes: Vec<u8> },
}

pub struct Array {
    path: PathBuf,
    /// In C order.
    data: Box<dyn Bytes>,
    slab: Slab,
    pub layout: FrameLayout,
    length: u64,
    damage: Option<String>,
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
        let octets = || Slab::Octets { loaded: None, bytes: vec![0; size.pixels()] };

        let (data, length, slab) = if header.order == Order::Fortran && packed.is_none() {
            let (data, frames) = header.elements(path, bytes, [slabs, height, row], values.size)?;
            let series = Box::new(PackedSeries { data, values, frames });
            (Box::new(Transposed::new(series, [frames.div_ceil(8), height, row], 1)) as _, frames, octets())
        } else {
            let (data, present) = header.slabs(path, bytes, [slabs, height, row], values.size)?;
            let slab = match packed {
                None => Slab::Numbers(values),
                Some(Packed::Width) => Slab::Bits,
                Some(Packed::Time) => octets(),
            };
            (data, present, slab)
        };
        let damage =
            (length < slabs).then(|| format!("the array is cut off after {length} of {slabs} along its first axis"));
        let layout = FrameLayout { size, row_bits: size.width, orientation: Orientation::None };
        let mut array = Self { path: path.into(), data, slab, layout, length, damage };
        packed.map(|packed| array.drop_padding(packed)).transpose()?;
        Ok(array)
    }

    /// Packing fills out the last byte with zeros. Frames or columns at the end that never fire are taken for those.
    fn drop_padding(&mut self, packed: Packed) -> Result<()> {
        let unused = |bytes: &mut dyn Iterator<Item = &u8>| bytes.fold(0, |all, byte| all | byte).leading_zeros() % 8;
        match packed {
            Packed::Time => {
                let pixels = self.layout.size.pixels();
                let last = self.data.take((self.length - 1) * pixels as u64, pixels)?;
                self.length = 8 * self.length - u64::from(unused(&mut last.iter()));
            }
            Packed::Width => {
                let (opening, row) =
                    (self.data.take(0, (64 * self.layout.bytes()).min(1 << 24))?, self.layout.row_bits as usize / 8);
                self.layout.size.width -= unused(&mut opening.iter().skip(row - 1).step_by(row));
            }
        }
        Ok(())
    }
}

impl Source for Array {
    fn length(&self) -> Option<u64> {
        Some(self.length)
    }

    fn read(&mut self, first: u64, frames: &mut [u8]) -> Result<usize> {
        let Self { path, data, slab, layout, length, .. } = self;
        let (pixels, mut count) = (layout.size.pixels(), 0);
        for (index, frame) in (first..*length).zip(frames.chunks_exact_mut(layout.bytes())) {
            match slab {
                Slab::Numbers(values) => values.read_bits(&mut **data, index * pixels as u64, pixels, frame)?,
                Slab::Bits => data.read_all(path, index * frame.len() as u64, frame)?,
                Slab::Octets { loaded, bytes } => {
                    if loaded.take() != Some(index / 8) {
                        data.read_all(path, index / 8 * pixels as u64, bytes)?;
                    }
                    *loaded = Some(index / 8);
                    vectorised!(simd => bits::pack(simd, bytes, 1 << (index % 8), frame));
                }
            }
            count += 1;
        }
        Ok(count)
    }

    fn damage(&self) -> Option<String> {
        self.damage.clone()
    }
}
