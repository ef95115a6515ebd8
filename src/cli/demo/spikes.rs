//! The demo's spike half.

use std::io::{Write, stdout};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;
use image::{Rgb, RgbImage, imageops};

use crate::bench::Clip;
use crate::io::write_picture;
use crate::metrics::{normalised, psnr};
use crate::{Cfa, Engine, Frames, Method, Reconstructor, Settings, Size};

const FRAMES: u64 = 128;
/// The networks make fewer images, as they take longer.
const LEARNED_FRAMES: u64 = 16;
const SHOWN: u64 = FRAMES / 2;

pub fn run(engine: &Engine, folder: &Path) -> Result<()> {
    let size = Size::new(480, 320)?;
    let clip = Clip::new(engine, size, Cfa::Rggb, FRAMES)?;
    let save =
        |name: &str, picture: &RgbImage| write_picture(&folder.join(format!("{name}.png")), &picture.clone().into());
    // The photo's values already suit a screen.
    let picture = |values: &[f32]| {
        RgbImage::from_fn(size.width(), size.height(), |x, y| {
            Rgb([0, 1, 2]
                .map(|channel| (255.0 * values[(3 * (y * size.width() + x) + channel) as usize]).round() as u8))
        })
    };
    let (truth, spikes) = (clip.truth(SHOWN), spike_picture(&clip));
    save("truth", &picture(&truth))?;
    save("spikes", &spikes)?;

    writeln!(stdout(), "{FRAMES} frames of {size} colour spikes\nmethod   PSNR, dB   ms an image")?;
    for &method in Method::value_variants() {
        let count = if method.is_learned() { LEARNED_FRAMES } else { FRAMES };
        let frames = Frames::new(SHOWN - count / 2, Some(SHOWN + count / 2), 1)?;
        let settings = Settings { method, cfa: Cfa::Rggb, frames, ..Settings::default() };
        let (start, mut rates) = (Instant::now(), Vec::new());
        Reconstructor::new(engine, clip.layout(), &settings)?.run(&mut clip.recording(), |images| {
            if let Some((_, shown)) = images.rates()?.find(|(frame, _)| *frame == SHOWN) {
                rates = shown.into_owned();
            }
            anyhow::Ok(())
        })?;
        let (ms, image) = (1e3 * start.elapsed().as_secs_f64() / count as f64, normalised(&rates, clip.sensor.light));
        writeln!(stdout(), "{method:8} {:8.2} {ms:13.3}", psnr(&image, &truth))?;
        save(&method.to_string(), &picture(&image))?;
        if method == Method::default() {
            let mut both = RgbImage::new(2 * size.width(), size.height());
            imageops::replace(&mut both, &spikes, 0, 0);
            imageops::replace(&mut both, &picture(&image), size.width().into(), 0);
            save("before-after", &both)?;
        }
    }
    Ok(())
}

/// One frame's bits, each in its pixel's colour.
fn spike_picture(clip: &Clip) -> RgbImage {
    let layout = clip.layout();
    let frame = &clip.bytes[SHOWN as usize * layout.bytes()..];
    RgbImage::from_fn(layout.size.width(), layout.size.height(), |x, y| {
        let (bit, mut pixel) = (layout.bit(x, y), [0; 3]);
        pixel[clip.sensor.cfa.channel_at(x, y)] = 255 * (frame[bit / 8] >> (bit % 8) & 1);
        Rgb(pixel)
    })
}
