//! What a simulated sensor sees in one frame. It is drawn a row at a time, so that it stays in the cache.

use image::{DynamicImage, ImageBuffer, Pixel, Primitive, Rgb32FImage};
use rayon::prelude::*;

use crate::Size;
use crate::kernels::vector::{LANES, vectorised};

/// A row's red, green and blue, with white at 1. Each is padded to whole vectors.
pub type Row = [Vec<f32>; 3];

pub fn blank_row(size: Size) -> Row {
    [(); 3].map(|()| vec![0.0; (size.width as usize).next_multiple_of(LANES)])
}

pub trait View: Sync {
    fn size(&self) -> Size;

    fn draw(&self, y: u32, row: &mut Row);

    fn picture(&self) -> Rgb32FImage {
        let size = self.size();
        let mut picture = Rgb32FImage::new(size.width, size.height);
        let rows = picture.par_chunks_exact_mut(3 * size.width as usize).enumerate();
        rows.for_each_init(
            || blank_row(size),
            |row, (y, pixels)| {
                self.draw(y as u32, row);
                vectorised!(_ => {
                    for (((pixel, red), green), blue) in pixels.as_chunks_mut().0.iter_mut().zip(&row[0]).zip(&row[1]).zip(&row[2]) {
                        *pixel = [*red, *green, *blue];
                    }
                })
            },
        );
        picture
    }
}

impl<P: Pixel<Subpixel: Into<f32> + Sync> + Sync> View for ImageBuffer<P, Vec<P::Subpixel>> {
    fn size(&self) -> Size {
        Size { width: self.width(), height: self.height() }
    }

    fn draw(&self, y: u32, [red, green, blue]: &mut Row) {
        let (width, white): (_, f32) = (self.width() as usize, P::Subpixel::DEFAULT_MAX_VALUE.into());
        let (red, green, blue) = (&mut red[..width], &mut green[..width], &mut blue[..width]);
        let length = width * usize::from(P::CHANNEL_COUNT);
        let samples = &self.as_raw()[y as usize * length..][..length];
        vectorised!(_ => {
            let pixels = samples.chunks_exact(P::CHANNEL_COUNT.into());
            for (((pixel, red), green), blue) in pixels.zip(red).zip(green).zip(blue) {
                let step = usize::from(P::CHANNEL_COUNT >= 3);
                (*red, *green, *blue) = (pixel[0].into() / white, pixel[step].into() / white, pixel[2 * step].into() / white);
            }
        })
    }
}

/// A picture as it is, or as floats if it is of a rare kind.
pub fn view_of(picture: DynamicImage) -> Box<dyn View> {
    match picture {
        DynamicImage::ImageLuma8(grey) => Box::new(grey),
        DynamicImage::ImageRgb8(colour) => Box::new(colour),
        other => Box::new(other.into_rgb32f()),
    }
}
