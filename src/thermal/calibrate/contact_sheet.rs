//! Draws what a camera's calibration saw.

use font8x8::UnicodeFonts;
use image::{GrayImage, Rgb, RgbImage};
use nalgebra::vector;

use super::ellipse::unit_circle;
use super::plane::Plane;
use super::views::View;
use super::{CameraFit, Outcome, Point};

const MOST_VIEWS: usize = 48;
const WIDEST_THUMBNAIL: usize = 400;
/// A residual of one pixel is drawn this long.
const MAGNIFICATION: f64 = 40.0;
const CAPTION_HEIGHT: u32 = 12;

const GREEN: Rgb<u8> = Rgb([0, 230, 90]);
const RED: Rgb<u8> = Rgb([255, 60, 60]);
const WHITE: Rgb<u8> = Rgb([255; 3]);

/// A small level of the pyramid, stretched over 8 bits.
pub fn thumbnail(pyramid: &[Plane]) -> GrayImage {
    let plane = pyramid.iter().find(|plane| plane.width <= WIDEST_THUMBNAIL).unwrap_or(&pyramid[pyramid.len() - 1]);
    let (low, high) = plane.sample().fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
    let (low, gain) = (low as f32, (255.0 / (high - low)) as f32);
    let bytes = plane.values.iter().map(|value| ((value - low) * gain) as u8).collect();
    GrayImage::from_raw(plane.width as u32, plane.height as u32, bytes).expect("there is a byte for each pixel")
}

pub fn draw(fit: &CameraFit) -> RgbImage {
    let mut views: Vec<&View> = fit.views.iter().filter(|view| !matches!(view.outcome, Outcome::Skipped(_))).collect();
    if views.len() > MOST_VIEWS {
        // Views with no grid come last, or a long recording would show nothing else.
        let interest = |view: &View| match view.outcome {
            Outcome::Used { residual, .. } => residual,
            Outcome::Dropped => f64::MAX,
            _ => 0.0,
        };
        views.sort_by(|a, b| interest(b).total_cmp(&interest(a)));
        views.truncate(MOST_VIEWS);
    }
    let (width, height) = views.first().map_or((1, 1), |view| view.thumbnail.dimensions());
    let scale = fit.camera.size.map_or(1.0, |size| 1.0 / f64::from(size.width / width));
    let (count, height) = (views.len() as u32, height + CAPTION_HEIGHT);
    let columns = (f64::from(count).sqrt().ceil() as u32).max(1);
    let mut sheet = RgbImage::new(columns * width, count.div_ceil(columns) * height);
    for (index, view) in (0..).zip(views) {
        let (left, top) = (index % columns * width, index / columns * height);
        let start = 3 * (top as usize * sheet.width() as usize + left as usize);
        let rows = (*sheet)[start..].chunks_mut(3 * (columns * width) as usize);
        for (row, source) in rows.zip(tile(view, scale).chunks(3 * width as usize)) {
            row[..source.len()].copy_from_slice(source);
        }
    }
    sheet
}

fn tile(view: &View, scale: f64) -> RgbImage {
    let (width, height) = view.thumbnail.dimensions();
    let mut bytes: Vec<u8> = view.thumbnail.iter().map(|&grey| [grey; 3]).collect::<Vec<_>>().into_flattened();
    bytes.resize(3 * (width * (height + CAPTION_HEIGHT)) as usize, 0);
    let mut tile = RgbImage::from_raw(width, height + CAPTION_HEIGHT, bytes).expect("it was sized to fit");
    let mut plot = |place: Point, colour| {
        let pixel = tile.get_pixel_mut_checked(place.x as i64 as u32, place.y as i64 as u32);
        pixel.into_iter().for_each(|pixel| *pixel = colour);
    };
    let (verdict, colour) = match view.outcome {
        Outcome::Used { residual, .. } => (format!("{residual:.2} px"), GREEN),
        Outcome::Dropped => ("dropped".into(), RED),
        _ => ("no grid".into(), RED),
    };
    for (index, (_, circle)) in view.marks.iter().enumerate() {
        let centre = circle.centre.add_scalar(0.5) * scale;
        unit_circle((5.0 * scale * circle.shape.trace()) as usize + 8)
            .for_each(|spoke| plot(centre + circle.shape * spoke * scale, colour));
        let residual = view.residuals.get(index).copied().unwrap_or_default() * MAGNIFICATION;
        (0..=64).for_each(|step| plot(centre + residual * f64::from(step) / 64.0, RED));
        plot(centre, colour);
    }
    let caption = format!("{verdict} {}", view.path.file_stem().unwrap_or_default().to_string_lossy());
    for (index, letter) in (0..).zip(caption.chars()) {
        let glyph = u64::from_le_bytes(font8x8::BASIC_FONTS.get(letter).unwrap_or_default());
        for bit in (0..64).filter(|bit| glyph >> bit & 1 == 1) {
            let place = vector![2 + 8 * index + bit % 8, height + 2 + bit / 8].cast();
            plot(place, if index < verdict.len() as u32 { colour } else { WHITE });
        }
    }
    tile
}
