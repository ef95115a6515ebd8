//! The pages of a TIFF. Each is opened by itself, so that they decode in parallel and a bad one harms no other.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::Tag;

use super::Samples;
use super::page::{Depth, Facts, Failure};
use super::strips::Strips;
use crate::Size;

/// How a file writes its offsets.
#[derive(Clone, Copy)]
pub struct Flavour {
    is_big_endian: bool,
    /// The bytes in an offset: 4, or 8 in a BigTIFF. The first page's offset is as far into the file.
    width: usize,
}

impl Flavour {
    pub fn of(opening: &[u8]) -> Option<Self> {
        match opening {
            [b'I', b'I', version @ (42 | 43), 0, ..] | [b'M', b'M', 0, version @ (42 | 43), ..] => {
                Some(Self { is_big_endian: opening[0] == b'M', width: if *version == 42 { 4 } else { 8 } })
            }
            _ => None,
        }
    }

    fn number_at(self, file: &mut File, offset: u64, width: usize) -> Option<u64> {
        let bytes = &mut [0; 8][..width];
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(bytes)).ok()?;
        if !self.is_big_endian {
            bytes.reverse();
        }
        Some(bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Each page's directory lists its entries, and then where the next is. A broken link gives one last, bad page.
    pub fn pages(self, path: &Path) -> io::Result<Vec<TiffPage>> {
        let (mut file, mut pages, mut seen) = (File::open(path)?, Vec::new(), HashSet::new());
        let (count_bytes, entry_bytes) = if self.width == 4 { (2, 12) } else { (8, 20) };
        let mut next = self.number_at(&mut file, self.width as u64, self.width);
        while let Some(directory) = next.filter(|&directory| directory != 0 && seen.insert(directory)) {
            pages.push(TiffPage { flavour: self, directory });
            next = self.number_at(&mut file, directory, count_bytes).and_then(|entries| {
                let link = entries.checked_mul(entry_bytes)?.checked_add(directory + count_bytes as u64)?;
                self.number_at(&mut file, link, self.width)
            });
        }
        Ok(pages)
    }
}

#[derive(Clone, Copy)]
pub struct TiffPage {
    flavour: Flavour,
    directory: u64,
}

/// A file whose header seems to point to one page.
struct Redirected {
    file: File,
    position: u64,
    page: TiffPage,
}

impl Read for Redirected {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (count, Flavour { is_big_endian, width }) = (self.file.read(buffer)?, self.page.flavour);
        for (at, byte) in (self.position..2 * width as u64).zip(&mut buffer[..count]) {
            if let Some(place) = (at as usize).checked_sub(width) {
                *byte = self.page.directory.to_le_bytes()[if is_big_endian { width - 1 - place } else { place }];
            }
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Redirected {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.file.seek(to)?;
        Ok(self.position)
    }
}

impl TiffPage {
    fn decoder(self, path: &Path) -> Result<Decoder<impl Read + Seek>, Failure> {
        Ok(Decoder::new(BufReader::new(Redirected { file: File::open(path)?, position: 0, page: self }))?)
    }

    pub fn facts(self, path: &Path) -> Result<Facts, Failure> {
        let mut decoder = self.decoder(path)?;
        let (width, height) = decoder.dimensions()?;
        let mut values = |tag| decoder.find_tag_unsigned_vec::<u64>(tag).map(Option::unwrap_or_default);
        let is_thumbnail = values(Tag::NewSubfileType)?.first().is_some_and(|kind| kind & 1 == 1);
        let parts = [values(Tag::StripByteCounts)?, values(Tag::TileByteCounts)?].concat();
        // Format 1, the default, is unsigned.
        let depth = match (values(Tag::SampleFormat)?.first(), values(Tag::BitsPerSample)?.first()) {
            (None | Some(1), Some(8)) => Depth::Eight,
            (None | Some(1), Some(16)) => Depth::Sixteen,
            (_, Some(8 | 16 | 32 | 64)) => Depth::Wide,
            (_, bits) => return Err(format!("it packs {} bits a pixel", bits.unwrap_or(&1)).into()),
        };
        let stored_bytes = parts.into_iter().fold(0, u64::saturating_add);
        Ok(Facts { size: Size::new(width.into(), height.into())?, depth, stored_bytes, is_thumbnail })
    }

    /// Over 4 GB, ImageJ writes one page and puts the other frames behind it. This page must be the file's only one.
    pub fn hides_frames(self, path: &Path, facts: &Facts) -> bool {
        let description = || self.decoder(path).ok()?.get_tag_ascii_string(Tag::ImageDescription).ok();
        path.metadata().is_ok_and(|file| file.len() / 2 >= facts.stored_bytes)
            && description().is_some_and(|text| text.starts_with("ImageJ=") && text.contains("\nimages="))
    }

    /// The outer error is the decoder's, and the inner one says why what it gave is no thermal frame.
    pub fn decode(self, path: &Path, size: Size, mut spare: Samples) -> Result<Result<Samples, String>, Failure> {
        let mut decoder = self.decoder(path)?;
        if let Some(strips) = Strips::of(&mut decoder, size) {
            strips.decode(&File::open(path)?, self.flavour.is_big_endian, spare.counts(size.pixels()))?;
            return Ok(Ok(spare));
        }
        // This gives only the first channel where they are stored apart.
        let (pixels, mut values) = (size.pixels(), decoder.read_image()?);
        if matches!(decoder.colortype()?, tiff::ColorType::RGB(_) | tiff::ColorType::RGBA(_))
            && decoder.find_tag_unsigned(Tag::PlanarConfiguration)? == Some(2u16)
        {
            return Ok(Err("holds planes of colour; with tifffile, save frames as photometric='minisblack'".into()));
        }
        // The decoder inverts a page that is meant to be shown white for 0, and then hot would be low.
        if decoder.find_tag_unsigned(Tag::PhotometricInterpretation)? == Some(0u16) {
            if !matches!(values, DecodingResult::U8(_) | DecodingResult::U16(_)) {
                return Ok(Err("has white for 0; save it as min-is-black".into()));
            }
            values.as_buffer(0).as_bytes_mut().iter_mut().for_each(|byte| *byte = !*byte);
        }
        macro_rules! floats {
            ($values:expr) => {
                Ok(Samples::Floats($values.into_iter().map(|value| value as f32).collect()))
            };
        }
        Ok(match values {
            DecodingResult::U16(counts) if counts.len() == pixels => Ok(Samples::Counts(counts)),
            DecodingResult::U16(values) => Samples::of_channels(&values, values.len() / pixels),
            DecodingResult::U8(values) => Samples::of_channels(&values, values.len() / pixels),
            DecodingResult::F32(values) => Ok(Samples::Floats(values)),
            DecodingResult::F16(values) => Ok(Samples::Floats(values.into_iter().map(f32::from).collect())),
            DecodingResult::F64(values) => floats!(values),
            DecodingResult::U32(values) => floats!(values),
            DecodingResult::U64(values) => floats!(values),
            DecodingResult::I8(values) => floats!(values),
            DecodingResult::I16(values) => floats!(values),
            DecodingResult::I32(values) => floats!(values),
            DecodingResult::I64(values) => floats!(values),
        })
    }
}
