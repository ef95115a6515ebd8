//! The numbers that stand for spikes in an array.

use std::path::{Path, PathBuf};

use npyz::{DType, Endianness, TypeChar};

use crate::error::{bad_input, require};
use crate::io::bytes::Bytes;
use crate::kernels::vectorised;
use crate::{Result, bits};

/// Read at once: few enough to stay in the cache until they are packed.
const PIECE_BYTES: usize = 1 << 17;

/// Reads an array's elements, which are 0, 1 or 255, as bits.
pub struct Values {
    path: PathBuf,
    /// The bytes in an element.
    pub size: usize,
    /// An element's bytes, filled out with zeros.
    spike: [u64; 2],
    /// A float's zero may have its sign set.
    sign: u64,
    stored: Vec<u8>,
    narrowed: Vec<u8>,
}

impl Values {
    pub fn of(path: &Path, dtype: &DType) -> Result<Self> {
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
        Ok(Self { path: path.into(), size, spike: [one, full], sign, stored: Vec::new(), narrowed: Vec::new() })
    }

    /// Packs the `count` elements from the `first` on into `packed`.
    pub fn read_bits(&mut self, data: &mut dyn Bytes, first: u64, count: usize, packed: &mut [u8]) -> Result<()> {
        let piece = PIECE_BYTES / self.size;
        for (done, packed) in (0..count).step_by(piece).zip(packed.chunks_mut(piece / 8)) {
            let values = self.read(data, first + done as u64, piece.min(count - done))?;
            let are_spikes = vectorised!(simd => bits::pack(simd, values, 1, packed));
            self.require_spikes(are_spikes)?;
        }
        Ok(())
    }

    /// One byte for each of the `count` elements from the `first` on: 0, 1 or 255 unless it is no spike.
    fn read<'a>(&'a mut self, data: &'a mut dyn Bytes, first: u64, count: usize) -> Result<&'a [u8]> {
        let stored = data.view(&self.path, first * self.size as u64, count * self.size, &mut self.stored)?;
        if self.size == 1 {
            return Ok(stored);
        }
        self.narrowed.resize(count, 0);
        let narrowed = &mut self.narrowed[..];
        macro_rules! narrow {
            ($word:ty) => {{
                let ([one, full], sign) = (self.spike.map(|value| value as $word), self.sign as $word);
                let stored = stored.as_chunks().0;
                vectorised!(_ => {
                    for (byte, element) in narrowed.iter_mut().zip(stored) {
                        let value = <$word>::from_le_bytes(*element);
                        // 2 stands for any value that is no spike.
                        *byte = 2 * u8::from(value & !sign != 0) - u8::from((value == one) | (value == full));
                    }
                })
            }};
        }
        match self.size {
            2 => narrow!(u16),
            4 => narrow!(u32),
            _ => narrow!(u64),
        }
        Ok(narrowed)
    }

    fn require_spikes(&self, are_spikes: bool) -> Result<()> {
        require!(
            are_spikes,
            "{:?} holds values other than 0, 1 and 255: grey values are not spikes{}",
            self.path,
            if self.size == 1 { ", and packed bits need --packed time or --packed width" } else { "" }
        );
        Ok(())
    }
}

/// An array in Fortran order, with each pixel's frames packed into bits. That leaves far less to transpose.
pub struct PackedSeries {
    pub data: Box<dyn Bytes>,
    pub values: Values,
    pub frames: u64,
}

impl Bytes for PackedSeries {
    /// The header bounds every read.
    fn len(&self) -> Option<u64> {
        None
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let (frames, series) = (self.frames, self.frames.div_ceil(8));
        let element = |offset: u64| offset / series * frames + offset % series * 8;
        let piece = PIECE_BYTES / self.values.size / 8;
        for (start, mut packed) in (offset..).step_by(piece).zip(buffer.chunks_mut(piece)) {
            let count = element(start + packed.len() as u64) - element(start);
            let mut values = self.values.read(&mut *self.data, element(start), count as usize)?;
            let mut left = frames - start % series * 8;
            let mut are_spikes = true;
            vectorised!(simd => {
                // A pixel's last byte is filled out with the next pixel's frames, which are never asked for.
                while let Some(own) = packed.split_off_mut(..left.div_ceil(8).min(packed.len() as u64) as usize)
                    && !own.is_empty()
                {
                    are_spikes &= bits::pack(simd, values, 1, own);
                    (values, left) = (&values[left.min(values.len() as u64) as usize..], frames);
                }
            });
            self.values.require_spikes(are_spikes)?;
        }
        Ok(buffer.len())
    }
}
