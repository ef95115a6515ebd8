//! A scene made by moving a photo.

use image::{DynamicImage, Rgb32FImage, Rgba32FImage};
use rayon::prelude::*;

use crate::Size;

/// A cup of coffee, by Rachel Michetti (CC0).
pub fn sample_photo() -> DynamicImage {
    image::load_from_memory(include_bytes!("../../assets/coffee.png")).expect("the embedded photo decodes")
}

/// Steady motion of the picture, in each frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Motion {
    /// Pixels to the right and down.
    pub pan: [f32; 2],
    /// Radians clockwise.
    pub turn: f32,
    /// Growth, as a logarithm.
    pub zoom: f32,
}

/// A photo that pans, turns and zooms before a camera. It is mirrored beyond its edges.
pub struct MovingPhoto {
    /// Four channels make a pixel one vector.
    photo: Rgba32FImage,
    size: Size,
    motion: Motion,
}

impl MovingPhoto {
    /// At time 0 the photo is centred, pixel for pixel.
    pub fn new(photo: &DynamicImage, size: Size, motion: Motion) -> Self {
        Self { photo: photo.to_rgba32f(), size, motion }
    }

    /// The view at a time in frames, with values from 0 to 1.
    pub fn at(&self, time: f32) -> Rgb32FImage {
        let (Size { width, height }, Motion { pan, turn, zoom }) = (self.size, self.motion);
        let [sin, cos] = <[f32; 2]>::from((turn * time).sin_cos()).map(|part| part * (-zoom * time).exp());
        let centre = [self.photo.width() / 2, self.photo.height() / 2].map(|pixel| pixel as f32);
        let mut view = Rgb32FImage::new(width, height);
        view.par_chunks_exact_mut(3 * width as usize).enumerate().for_each(|(y, row)| {
            let y = y as f32 - (height / 2) as f32 - pan[1] * time;
            for (x, pixel) in row.chunks_exact_mut(3).enumerate() {
                let x = x as f32 - (width / 2) as f32 - pan[0] * time;
                pixel.copy_from_slice(
                    &sample(&self.photo, centre[0] + cos * x + sin * y, centre[1] + cos * y - sin * x)[..3],
                );
            }
        });
        view
    }
}

/// A bicubic sample.
pub(super) fn sample(photo: &Rgba32FImage, x: f32, y: f32) -> [f32; 4] {
    let pixels: &[[f32; 4]] = photo.as_raw().as_chunks().0;
    let (columns, rows) = (taps(x, photo.width()), taps(y, photo.height()));
    let mut sum = [0.0f32; 4];
    for (row, down) in rows {
        for (column, along) in columns {
            let pixel = pixels[row * photo.width() as usize + column];
            sum = std::array::from_fn(|channel| sum[channel] + down * along * pixel[channel]);
        }
    }
    sum.map(|value| value.clamp(0.0, 1.0))
}

/// The four pixels around a place, and their weights under Keys' cubic with a = -0.75.
fn taps(place: f32, size: u32) -> [(usize, f32); 4] {
    let (size, whole) = (i64::from(size), place as i32 as i64 - i64::from(place < 0.0));
    let (f, g) = (place - whole as f32, 1.0 - (place - whole as f32));
    let inner = |d: f32| (1.25 * d - 2.25) * d * d + 1.0;
    let weights = [-0.75 * f * g * g, inner(f), inner(g), -0.75 * g * f * f];
    std::array::from_fn(|k| {
        let index = whole - 1 + k as i64;
        let folded = if (0..2 * size).contains(&index) { index } else { index.rem_euclid(2 * size) };
        (folded.min(2 * size - 1 - folded) as usize, weights[k])
    })
}
