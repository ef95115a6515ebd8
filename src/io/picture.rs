//! Picture files.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ExtendedColorType, ImageBuffer, ImageDecoder, ImageEncoder, ImageFormat, ImageReader};
use libjpeg_turbo_rs::{PixelFormat, Subsampling};

use super::Draft;
use crate::error::bad_input;
use crate::{Error, ImageLayout, Result, Size};

/// Reads a picture by its content, whatever its extension, and turns it as its EXIF data says.
pub fn read_picture(path: &Path) -> Result<DynamicImage> {
    let mut reader =
        ImageReader::open(path).and_then(ImageReader::with_guessed_format).map_err(Error::reading(path))?;
    let mut limits = image::Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(Size::MAX_SIDE), Some(Size::MAX_SIDE));
    reader.limits(limits);
    let decode = || {
        let mut decoder = reader.into_decoder()?;
        let orientation = decoder.orientation()?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        picture.apply_orientation(orientation);
        image::ImageResult::Ok(picture)
    };
    decode().map_err(|cause| {
        let (cause, side) = (cause.to_string().replace('\n', " "), Size::MAX_SIDE);
        bad_input!("can't read {path:?} as a picture: {cause}; give a PNG, JPEG, TIFF, BMP or PNM of up to {side} pixels a side")
    })
}

/// Writes a picture of 8 or 16 bits, grey or RGB, in the format that its extension names.
pub fn write_picture(path: &Path, picture: &DynamicImage) -> Result<()> {
    let (channels, size) =
        (picture.color().channel_count().into(), Size { width: picture.width(), height: picture.height() });
    let sample_bytes = u32::from(picture.color().bytes_per_pixel()) / channels;
    write_image(path, ImageLayout { size, channels, sample_bytes }, picture.as_bytes())
}

/// As [`write_picture`], for samples in the machine's byte order.
pub fn write_image(path: &Path, layout: ImageLayout, bytes: &[u8]) -> Result<()> {
    const JPEG_QUALITY: u8 = 95;
    let Size { width, height } = layout.size;
    let colour = match (layout.channels, layout.sample_bytes) {
        (1, 1) => ExtendedColorType::L8,
        (1, _) => ExtendedColorType::L16,
        (_, 1) => ExtendedColorType::Rgb8,
        _ => ExtendedColorType::Rgb16,
    };
    let mut draft = Draft::new(path)?;
    draft.edit(|file| {
        let mut file = BufWriter::with_capacity(1 << 16, file);
        match ImageFormat::from_path(path).map_err(io::Error::other)? {
            // Choosing a filter for each row takes longer than all the rest, and gains little on photos.
            ImageFormat::Png => PngEncoder::new_with_quality(&mut file, CompressionType::Fast, FilterType::Paeth)
                .write_image(bytes, width, height, colour)
                .map_err(io::Error::other),
            ImageFormat::Jpeg => {
                let pixels = if layout.channels == 1 { PixelFormat::Grayscale } else { PixelFormat::Rgb };
                let (width, height) = (width as usize, height as usize);
                let jpeg = libjpeg_turbo_rs::compress(bytes, width, height, pixels, JPEG_QUALITY, Subsampling::S444);
                file.write_all(&jpeg.map_err(io::Error::other)?)
            }
            format => image::write_buffer_with_format(&mut file, bytes, width, height, colour, format)
                .map_err(io::Error::other),
        }?;
        file.flush()
    })?;
    draft.commit()
}

/// An image from [`Images::iter`](crate::Images::iter) as a picture. Grey rates become three equal channels.
pub fn picture_of(layout: ImageLayout, bytes: &[u8]) -> DynamicImage {
    use DynamicImage::{ImageLuma8, ImageLuma16, ImageRgb8, ImageRgb16, ImageRgb32F};
    use bytemuck::pod_collect_to_vec as samples;
    let Size { width, height } = layout.size;
    let picture = match (layout.channels, layout.sample_bytes) {
        (1, 1) => ImageBuffer::from_raw(width, height, samples(bytes)).map(ImageLuma8),
        (1, 2) => ImageBuffer::from_raw(width, height, samples(bytes)).map(ImageLuma16),
        (1, _) => {
            ImageBuffer::from_raw(width, height, samples(bytes).into_iter().flat_map(|rate: f32| [rate; 3]).collect())
                .map(ImageRgb32F)
        }
        (_, 1) => ImageBuffer::from_raw(width, height, samples(bytes)).map(ImageRgb8),
        (_, 2) => ImageBuffer::from_raw(width, height, samples(bytes)).map(ImageRgb16),
        _ => ImageBuffer::from_raw(width, height, samples(bytes)).map(ImageRgb32F),
    };
    picture.expect("the bytes are one image of this layout")
}
