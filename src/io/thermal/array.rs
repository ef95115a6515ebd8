//! NumPy arrays of thermal frames, with or without a FLIR Boson's telemetry rows.

use std::path::{Path, PathBuf};

use npyz::{DType, Endianness, TypeChar};

use super::timeline::{Timeline, differences};
use super::{Loaded, Samples, Store, ThermalVideo};
use crate::error::{bad_input, require};
use crate::io::bytes::Bytes;
use crate::io::numpy::{Header, npz};
use crate::kernels::vectorised;
use crate::{Result, Size};

pub const BOSON_KEY: &str = "raw_thr_frames";
/// The frame counter's high word, in the first telemetry row. The low one follows.
const COUNTER_WORD: usize = 42;
/// Rows and columns of common sensors.
const SENSORS: [[u64; 2]; 7] = [[512, 640], [480, 640], [288, 384], [256, 320], [240, 320], [192, 256], [120, 160]];
/// Noise makes so many pixels differ between any two live frames.
const PROBE_PIXELS: usize = 256;

pub const FRAMES: npz::Wanted = npz::Wanted {
    name: "thermal frames",
    // Poses and tracks beside the frames have few columns.
    fits: |shape| matches!(shape, &[_, rows, columns] if rows > 4 && columns > 4),
    keys: &[BOSON_KEY, "frames", "thermal"],
    remembered: 1 << 16,
};

/// Turns little-endian elements into samples.
type Convert = fn(&[u8], &mut Samples);

macro_rules! convert {
    ($variant:ident, $value:expr) => {
        |bytes: &[u8], samples: &mut Samples| {
            let elements = bytes.as_chunks().0;
            let values = samples.$variant(elements.len());
            vectorised!(_ => values.iter_mut().zip(elements).for_each(|(value, bytes)| *value = $value(*bytes) as _))
        }
    };
}

struct Element {
    size: usize,
    is_big_endian: bool,
    /// It can be read straight into [`Samples::Counts`].
    is_native_count: bool,
    convert: Convert,
    name: &'static str,
}

impl Element {
    fn of(dtype: &DType) -> Option<Self> {
        let DType::Plain(plain) = dtype else { return None };
        let (size, is_big_endian) = (plain.size_field() as usize, plain.endianness() == Endianness::Big);
        let (name, convert): (_, Convert) = match (plain.type_char(), size) {
            (TypeChar::Uint, 1) => ("uint8", convert!(counts, u8::from_le_bytes)),
            (TypeChar::Uint, 2) => ("uint16", convert!(counts, u16::from_le_bytes)),
            (TypeChar::Uint, 4) => ("uint32", convert!(floats, u32::from_le_bytes)),
            (TypeChar::Uint, 8) => ("uint64", convert!(floats, u64::from_le_bytes)),
            (TypeChar::Int, 1) => ("int8", convert!(floats, i8::from_le_bytes)),
            (TypeChar::Int, 2) => ("int16", convert!(floats, i16::from_le_bytes)),
            (TypeChar::Int, 4) => ("int32", convert!(floats, i32::from_le_bytes)),
            (TypeChar::Int, 8) => ("int64", convert!(floats, i64::from_le_bytes)),
            (TypeChar::Float, 2) => ("float16", convert!(floats, |bytes| half::f16::from_le_bytes(bytes).to_f32())),
            (TypeChar::Float, 4) => ("float32", convert!(floats, f32::from_le_bytes)),
            (TypeChar::Float, 8) => ("float64", convert!(floats, f64::from_le_bytes)),
            _ => return None,
        };
        let is_native_count = name == "uint16" && is_big_endian == cfg!(target_endian = "big");
        Some(Self { size, is_big_endian, is_native_count, convert, name })
    }
}

pub struct Array {
    path: PathBuf,
    /// In C order.
    data: Box<dyn Bytes>,
    element: Element,
    /// With any telemetry rows.
    stored_size: Size,
    telemetry_rows: u32,
    /// The whole frames, and those that the header promises.
    length: u64,
    promised: u64,
    unconverted: Vec<u8>,
}

impl Array {
    pub fn open(path: &Path, mut npy: Box<dyn Bytes>) -> Result<Self> {
        Self::with_header(path, Header::read(path, &mut *npy)?, npy)
    }

    pub fn with_header(path: &Path, header: Header, npy: Box<dyn Bytes>) -> Result<Self> {
        let element = Element::of(&header.dtype).ok_or_else(|| {
            let dtype = header.dtype.descr();
            bad_input!("{path:?} holds {dtype}, and thermal frames are integers or floats; save them as uint16")
        })?;
        let misshapen =
            |fix| bad_input!("{path:?} has the shape {:?}, and thermal video is (T, H, W); {fix}", header.shape);
        let shape = match header.shape[..] {
            [_, _, 1..=4] | [_, _, _, 1..=4] => return Err(misshapen("save one channel, as frames[..., 0]")),
            [a, b, c] if SENSORS.contains(&[a, b]) && !SENSORS.iter().any(|sensor| sensor[1] == c) => {
                return Err(misshapen("put time first, with numpy.moveaxis(frames, -1, 0)"));
            }
            [frames, height, width] => [frames, height, width],
            [height, width] => [1, height, width],
            _ => return Err(misshapen("save it so")),
        };
        let stored_size =
            Size::new(shape[2], shape[1]).map_err(|cause| bad_input!("{path:?}, read as (T, H, W): {cause}"))?;
        let (data, length) = header.slabs(path, npy, shape, element.size)?;
        let (path, promised) = (path.into(), shape[0]);
        Ok(Self { path, data, element, stored_size, telemetry_rows: 0, length, promised, unconverted: Vec::new() })
    }

    /// `key` is the array's name, if it is in an archive.
    pub fn into_video(mut self, key: Option<&str>) -> Result<ThermalVideo> {
        if self.length < self.promised {
            log::warn!("warning: {:?} is cut off after {} of {} frames", self.path, self.length, self.promised);
        }
        let container = key.map_or(".npy".into(), |key| format!(".npz, array {key:?}"));
        let (mut form, mut timeline) = (format!("{container}, {}", self.element.name), None);
        let Size { width, height } = self.stored_size;
        if matches!(height, 257 | 258 | 513 | 514) && width as usize > COUNTER_WORD + 1 {
            timeline = self.counter_timeline()?;
            if timeline.is_some() || key == Some(BOSON_KEY) {
                self.telemetry_rows = height % 256;
                form += ", with Boson telemetry";
            }
        }
        let size = Size { width, height: height - self.telemetry_rows };
        Ok(ThermalVideo::new(self, timeline, size, form))
    }

    /// Nothing, unless the words where a Boson keeps its counter do count.
    fn counter_timeline(&mut self) -> Result<Option<Timeline>> {
        let (mut counts, mut words) = (Vec::new(), Samples::default());
        for index in 0..self.length {
            self.read(index, COUNTER_WORD, 2, &mut words)?;
            // Saved as int16, a word may have gone negative.
            let [high, low] = [0, 1].map(|word| words.at(word) as i64 & 0xffff);
            counts.push(high << 16 | low);
        }
        // The counter may run at 60 Hz, however few frames are sent.
        let mut steps: Vec<i64> = differences(&counts).filter(|step| (0..=60).contains(step)).collect();
        let is_counter = 2 * steps.len() >= counts.len() - 1;
        steps.retain(|&step| step > 0);
        steps.sort_unstable();
        Ok((is_counter && !steps.is_empty()).then(|| Timeline::new(&counts, steps[(steps.len() - 1) / 2])))
    }

    /// Whether it has values that no spike has. Bytes could be packed spikes, so they never count.
    pub fn has_grey_values(&mut self) -> Result<bool> {
        let (mut samples, pixels) = (Samples::default(), self.stored_size.pixels());
        for index in 0..if self.element.size > 1 { self.length.min(8) } else { 0 } {
            self.read(index, 0, pixels, &mut samples)?;
            if (0..pixels).any(|at| ![0.0, 1.0, 255.0].contains(&samples.at(at))) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// So many elements of a stored frame, from its element `first` on.
    fn read(&mut self, index: u64, first: usize, count: usize, samples: &mut Samples) -> Result<()> {
        let Element { size, is_big_endian, is_native_count, convert, .. } = self.element;
        let bytes = if is_native_count {
            bytemuck::cast_slice_mut(samples.counts(count))
        } else {
            self.unconverted.resize(self.unconverted.len().max(count * size), 0);
            &mut self.unconverted[..count * size]
        };
        let offset = (index * self.stored_size.pixels() as u64 + first as u64) * size as u64;
        let is_whole = self.data.read_at(offset, bytes)? == bytes.len();
        require!(is_whole, "{:?} ends before its header says; copy or save it again", self.path);
        if !is_native_count {
            let bytes = &mut self.unconverted[..count * size];
            if is_big_endian {
                bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
            }
            convert(bytes, samples);
        }
        Ok(())
    }
}

impl Store for Array {
    fn length(&self) -> Option<u64> {
        Some(self.length)
    }

    fn load(&mut self, index: u64, samples: &mut Samples) -> Result<Loaded> {
        let first = (self.telemetry_rows * self.stored_size.width) as usize;
        self.read(index, first, self.stored_size.pixels() - first, samples).map(|()| Loaded::Whole)
    }

    fn may_repeat(&mut self, index: u64) -> Result<bool> {
        if self.data.is_sequential() {
            return Ok(true);
        }
        let (pixels, element) = (self.stored_size.pixels(), self.element.size);
        let mut middle = |index: u64| {
            let first = index * pixels as u64 + pixels as u64 / 2;
            self.data.take(first * element as u64, PROBE_PIXELS.min(pixels / 2) * element)
        };
        Ok(middle(index - 1)? == middle(index)?)
    }

    fn name(&self, index: u64) -> String {
        format!("index {index} of {:?}", self.path)
    }
}
