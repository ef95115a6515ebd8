//! One stored picture: a file, or a page of a TIFF.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use image::codecs::pnm::{PnmDecoder, PnmSubtype, SampleEncoding};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

use super::Samples;
use super::samples::make_native;
use super::tiff_file::{Flavour, TiffPage};
use crate::Size;

/// Whatever a decoder said.
pub type Failure = Box<dyn std::error::Error>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Eight,
    Sixteen,
    /// Any type that becomes floats.
    Wide,
}

impl fmt::Display for Depth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Eight => "8-bit",
            Self::Sixteen => "16-bit",
            Self::Wide => "float or wide integer",
        })
    }
}

/// What a header says.
#[derive(Clone, Copy)]
pub struct Facts {
    pub size: Size,
    pub depth: Depth,
    pub stored_bytes: u64,
    /// A TIFF marks it as a small copy of another page.
    pub is_thumbnail: bool,
}

#[derive(Clone)]
pub struct Page {
    path: Arc<Path>,
    tiff: Option<TiffPage>,
    /// Counted from 1, in a file that has several.
    number: Option<usize>,
    /// Or why its header can't be read.
    pub facts: Result<Facts, String>,
}

/// A file's first bytes, or none if it can't be read.
pub fn opening_of(path: &Path) -> Vec<u8> {
    let mut opening = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(16).read_to_end(&mut opening));
    opening
}

/// Whether a file that starts so is a picture in a format that is read here.
pub fn is_picture(opening: &[u8]) -> bool {
    Flavour::of(opening).is_some() || image::guess_format(opening).is_ok_and(|format| format.reading_enabled())
}

fn undecodable(cause: Failure) -> String {
    let cause = cause.to_string().replace('\n', " ");
    format!("doesn't decode ({}); copy it again, or save it as a 16-bit PNG", cause.trim_end_matches([' ', '.']))
}

impl Page {
    /// A file's pages, by its content. There is always one, however damaged.
    pub fn all_in(path: &Path) -> Vec<Self> {
        let path = Arc::<Path>::from(path);
        let page = |tiff: Option<TiffPage>, number| {
            let facts = tiff.map_or_else(|| facts_of(&path), |tiff| tiff.facts(&path)).map_err(undecodable);
            Self { path: path.clone(), tiff, number, facts }
        };
        match Flavour::of(&opening_of(&path)).and_then(|flavour| flavour.pages(&path).ok()).as_deref() {
            None | Some([]) => vec![page(None, None)],
            Some(&[only]) => {
                let mut page = page(Some(only), None);
                if page.facts.as_ref().is_ok_and(|facts| only.hides_frames(&path, facts)) {
                    page.facts =
                        Err("is an ImageJ stack without a page for each frame; export it as an image sequence".into());
                }
                vec![page]
            }
            Some(several) => {
                let mut pages: Vec<_> = several.iter().zip(1..).map(|(&tiff, n)| page(Some(tiff), Some(n))).collect();
                let is_thumbnail = |page: &Self| page.facts.as_ref().is_ok_and(|facts| facts.is_thumbnail);
                if !pages.iter().all(is_thumbnail) {
                    pages.retain(|page| !is_thumbnail(page));
                }
                pages
            }
        }
    }

    /// Its values as stored, or what is wrong with it. They may take the memory of `spare`.
    pub fn decode(&self, spare: Samples) -> Result<Samples, String> {
        let size = self.facts.clone()?.size;
        let decoded = match self.tiff {
            Some(tiff) => tiff.decode(&self.path, size, spare),
            None => decode_file(&self.path, size, spare),
        };
        let samples = decoded.map_err(undecodable)??;
        if samples.len() == size.pixels() { Ok(samples) } else { Err("has several channels; save one".into()) }
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.number {
            Some(number) => write!(f, "page {number} of {:?}", self.path),
            None => write!(f, "{:?}", self.path),
        }
    }
}

fn facts_of(path: &Path) -> Result<Facts, Failure> {
    let decoder = ImageReader::new(BufReader::new(File::open(path)?)).with_guessed_format()?.into_decoder()?;
    let ((width, height), colour) = (decoder.dimensions(), decoder.color_type());
    let depth = if colour.bytes_per_pixel() == colour.channel_count() { Depth::Eight } else { Depth::Sixteen };
    let size = Size::new(width.into(), height.into())?;
    Ok(Facts { size, depth, stored_bytes: path.metadata()?.len(), is_thumbnail: false })
}

/// Gives errors as [`TiffPage::decode`] does.
fn decode_file(path: &Path, size: Size, mut spare: Samples) -> Result<Result<Samples, String>, Failure> {
    let reader = ImageReader::new(BufReader::new(File::open(path)?)).with_guessed_format()?;
    if reader.format() != Some(ImageFormat::Pnm) {
        return Ok(Samples::of_picture(reader.decode()?));
    }
    let decoder = PnmDecoder::new(reader.into_inner())?;
    let PnmSubtype::Graymap(encoding) = decoder.subtype() else {
        return Ok(Samples::of_picture(DynamicImage::from_decoder(decoder)?));
    };
    let (mut values, header) = decoder.into_inner();
    let is_deep = header.maximal_sample() > 255;
    if is_deep && encoding == SampleEncoding::Binary {
        let counts = spare.counts(size.pixels());
        values.read_exact(bytemuck::cast_slice_mut(counts))?;
        make_native(counts, true);
        return Ok(Ok(spare));
    }
    // The decoder stretches values up to the header's maximum, so it is given a header whose maximum is the type's.
    let (magic, most) = (header.subtype().magic_constant()[1] as char, if is_deep { 65535 } else { 255 });
    let header = format!("P{magic} {} {} {most}\n", header.width(), header.height());
    Ok(Samples::of_picture(DynamicImage::from_decoder(PnmDecoder::new(Cursor::new(header).chain(values))?)?))
}
