//! A scene made by moving a photo.

use std::sync::Arc;

use fearless_simd::prelude::*;
use image::{DynamicImage, Rgb32FImage};

use super::bicubic::Bicubic;
use super::view::{Row, View, view_of};
use crate::Size;
use crate::kernels::vector::{Floats, LANES, Vectors, store, vectorised};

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
#[derive(Clone)]
pub struct MovingPhoto {
    photo: Arc<Bicubic>,
    size: Size,
    motion: Motion,
}

impl MovingPhoto {
    /// At time 0 the photo is centred, pixel for pixel.
    pub fn new(photo: &DynamicImage, size: Size, motion: Motion) -> Self {
        Self { photo: Arc::new(Bicubic::new(&*view_of(photo.clone()))), size, motion }
    }

    /// The view at a time in frames, with values from 0 to 1.
    pub fn at(&self, time: f32) -> Rgb32FImage {
        self.view(time).picture()
    }

    pub(super) fn view(&self, time: f32) -> impl View + use<> {
        Moment { scene: self.clone(), time }
    }
}

struct Moment {
    scene: MovingPhoto,
    time: f32,
}

impl View for Moment {
    fn size(&self) -> Size {
        self.scene.size
    }

    fn draw(&self, y: u32, row: &mut Row) {
        let Self { scene: MovingPhoto { ref photo, size, motion: Motion { pan, turn, zoom } }, time } = *self;
        let [sin, cos] = <[f32; 2]>::from((turn * time).sin_cos()).map(|part| part * (-zoom * time).exp());
        let centre = [photo.size.width / 2, photo.size.height / 2].map(|pixel| pixel as f32);
        let y = y as f32 - (size.height / 2) as f32 - pan[1] * time;
        vectorised!(simd => {
            for first in (0..size.width as usize).step_by(LANES) {
                let x = simd.columns(first).to_float::<Floats<_>>() - (size.width / 2) as f32 - pan[0] * time;
                let colour = photo.sample(simd, [x * cos + centre[0] + sin * y, x * -sin + (centre[1] + cos * y)]);
                for (row, values) in row.iter_mut().zip(colour) {
                    store(row, first, values);
                }
            }
        })
    }
}
