//! The usual thermal TIFF: one run of strips of 16-bit counts. The `tiff` crate takes nearly twice as long over those,
//! as it sets up a decoder for each strip, and has an older one for LZW.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

use flate2::{Decompress, FlushDecompress};
use tiff::decoder::Decoder;
use tiff::tags::{CompressionMethod, Tag};
use weezl::BitOrder;
use weezl::decode::Configuration;

use super::page::Failure;
use super::samples::make_native;
use crate::Size;

pub struct Strips {
    start: u64,
    /// Each one's bytes as stored.
    lengths: Vec<u32>,
    compression: CompressionMethod,
    /// Pixels in a row, and in a whole strip.
    width: usize,
    pixels: usize,
    /// Whether a value is the change from the one on its left.
    is_differenced: bool,
}

impl Strips {
    /// Nothing, for any other kind of page.
    pub fn of(decoder: &mut Decoder<impl Read + Seek>, Size { width, height }: Size) -> Option<Self> {
        use CompressionMethod as Method;
        let mut tag = |tag, default: u16| decoder.find_tag_unsigned(tag).ok().map(|value| value.unwrap_or(default));
        let (compression, predictor) = (Method::from_u16(tag(Tag::Compression, 1)?)?, tag(Tag::Predictor, 1)?);
        // One unsigned channel, with black for 0.
        let is_grey = [Tag::SamplesPerPixel, Tag::SampleFormat, Tag::PhotometricInterpretation]
            .into_iter()
            .all(|name| tag(name, 1) == Some(1));
        let is_known =
            matches!(compression, Method::None | Method::LZW | Method::Deflate) && matches!(predictor, 1 | 2);
        (is_grey && is_known && tag(Tag::BitsPerSample, 1)? == 16).then_some(())?;

        let starts: Vec<u64> = decoder.find_tag_unsigned_vec(Tag::StripOffsets).ok()??;
        let lengths: Vec<u32> = decoder.find_tag_unsigned_vec(Tag::StripByteCounts).ok()??;
        let (width, rows) = (width as usize, decoder.chunk_dimensions().1.clamp(1, height));
        let pixels = width * rows as usize;
        let is_one_run = starts.array_windows().zip(&lengths).all(|(&[start, next], &length)| {
            start.checked_add(length.into()) == Some(next)
                && (compression != Method::None || length as usize == 2 * pixels)
        });
        let start = *starts.first().filter(|_| is_one_run && lengths.len() == height.div_ceil(rows) as usize)?;
        Some(Self { start, lengths, compression, width, pixels, is_differenced: predictor == 2 })
    }

    /// Fills `counts`, which has the page's size.
    pub fn decode(&self, mut file: &File, is_big_endian: bool, counts: &mut [u16]) -> Result<(), Failure> {
        file.seek(SeekFrom::Start(self.start))?;
        let bytes = bytemuck::cast_slice_mut(counts);
        match self.compression {
            CompressionMethod::None => file.read_exact(bytes)?,
            CompressionMethod::LZW => {
                let rules = Configuration::with_tiff_size_switch(BitOrder::Msb, 8).with_yield_on_full_buffer(true);
                let mut lzw = rules.build();
                self.expand(file, bytes, |mut stored, mut strip| {
                    lzw.reset();
                    while !strip.is_empty() {
                        let done = lzw.decode_bytes(stored, strip);
                        done.status?;
                        if done.consumed_in + done.consumed_out == 0 {
                            break;
                        }
                        (stored, strip) = (&stored[done.consumed_in..], &mut strip[done.consumed_out..]);
                    }
                    Ok(strip.is_empty())
                })?
            }
            _ => {
                let mut zlib = Decompress::new(true);
                self.expand(file, bytes, |stored, strip| {
                    zlib.reset(true);
                    zlib.decompress(stored, strip, FlushDecompress::Finish)?;
                    Ok(zlib.total_out() == strip.len() as u64)
                })?
            }
        }
        make_native(counts, is_big_endian);
        for row in counts.chunks_mut(self.width).take_while(|_| self.is_differenced) {
            row.iter_mut().fold(0, |left: u16, count| {
                *count = count.wrapping_add(left);
                *count
            });
        }
        Ok(())
    }

    /// `fill` decompresses one strip, and says whether it is whole.
    fn expand(
        &self,
        file: &File,
        bytes: &mut [u8],
        mut fill: impl FnMut(&[u8], &mut [u8]) -> Result<bool, Failure>,
    ) -> Result<(), Failure> {
        let (mut file, mut stored) = (BufReader::with_capacity(1 << 16, file), Vec::new());
        for (strip, &length) in bytes.chunks_mut(2 * self.pixels).zip(&self.lengths) {
            stored.clear();
            (&mut file).take(length.into()).read_to_end(&mut stored)?;
            if !fill(&stored, strip)? {
                return Err("a strip is cut off".into());
            }
        }
        Ok(())
    }
}
