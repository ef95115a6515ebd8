//! Picture files.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageFormat, ImageReader};

use super::{Draft, extension};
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

/// Writes a picture in the format that its extension names.
pub fn write_picture(path: &Path, picture: &DynamicImage) -> Result<()> {
    let mut bytes = Cursor::new(Vec::new());
    let encoded = ImageFormat::from_path(path).and_then(|format| match format {
        ImageFormat::Jpeg => {
            picture.write_with_encoder(image::codecs::jpeg::JpegEncoder::new_with_quality(&mut bytes, 95))
        }
        _ => picture.write_to(&mut bytes, format),
    });
    encoded.map_err(|cause| bad_input!("can't save {path:?}: {cause}; use .png, .tiff or .jpg"))?;
    Draft::save(path, bytes.get_ref())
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

/// A folder's files with one of these extensions, with 10 after 9. Hidden files are left out.
pub fn numbered_files(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    files_where(folder, |path| extensions.contains(&&*extension(path)))
}

/// As [`numbered_files`], for any test of a file.
pub(super) fn files_where(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(Error::reading(folder))?;
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    files.retain(|path| !name(path).starts_with('.') && path.is_file() && is_wanted(path));
    // Without leading zeros, natural order is numeric order however the numbers are padded.
    files.sort_by(|a, b| natord::compare_ignore_case(name(a).trim_start_matches('0'), name(b).trim_start_matches('0')));
    Ok(files)
}
