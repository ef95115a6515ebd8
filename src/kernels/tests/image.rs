use super::*;
use crate::kernels::image::{bayer, halve, tone, view};
use crate::{Cfa, Encoding, ImageLayout, Tone};

pub const PATTERNS: [Cfa; 4] = [Cfa::Rggb, Cfa::Bggr, Cfa::Grbg, Cfa::Gbrg];

/// The pixel itself, or else the mean of its eight neighbours that have the colour.
pub fn filled(mosaic: &Planes<f32>, cfa: Cfa, channel: usize, x: i32, y: i32) -> f32 {
    let has_colour = |(dx, dy): &(i32, i32)| cfa.channel_at((x + dx) as u32, (y + dy) as u32) == channel;
    let near: Vec<_> = around(if has_colour(&(0, 0)) { 0 } else { 1 }).filter(has_colour).collect();
    near.iter().map(|(dx, dy)| mosaic.at(0, x + dx, y + dy)).sum::<f32>() / near.len() as f32
}

pub fn layout(grid: Grid, channels: u32, encoding: Encoding) -> ImageLayout {
    ImageLayout::new(Size { width: grid.width, height: grid.height }, channels, encoding)
}

pub fn sample(images: &[u32], layout: ImageLayout, image: usize, channel: usize, x: i32, y: i32) -> f32 {
    let (bytes, size): (&[u8], _) = (bytemuck::cast_slice(images), layout.sample_bytes as usize);
    let at = image * layout.image_pitch()
        + y as usize * layout.row_pitch()
        + (x as usize * layout.channels as usize + channel) * size;
    match bytes[at..at + size] {
        [byte] => byte.into(),
        [a, b] => u16::from_ne_bytes([a, b]).into(),
        ref float => bytemuck::pod_read_unaligned(float),
    }
}

#[test]
fn bayer_fills_each_colour_from_its_nearest_pixels() {
    at_each_size(|rig, grid| {
        for cfa in PATTERNS {
            let (mosaic, layout) = (rig.noise(grid, 1, 0.0..1.0), layout(grid, 3, Encoding::Rates));
            let (images, display) =
                (rig.engine.buffer(layout.image_pitch() / 2).unwrap(), layout.display(Encoding::Rates).unwrap());
            let bayer = bayer::Bayer { grid, display, count: 1, red: cfa.red_site(), first_image: 1 };
            rig.run(bayer, bayer::Buffers { mosaic: &mosaic.buffer, images: &images });
            let images = rig.recorder.download(&images).unwrap();
            for ((x, y), channel) in pixels(grid).flat_map(|pixel| (0..3).map(move |channel| (pixel, channel))) {
                assert!((sample(&images, layout, 1, channel, x, y) - filled(&mosaic, cfa, channel, x, y)).abs() < 1e-6);
            }
        }
    });
}

#[test]
fn tone_is_a_rounded_power_of_the_clamped_rate() {
    at_each_size(|rig, grid| {
        for (channels, gamma) in [(1, 2.2), (3, 2.2), (3, 1.0), (1, 0.5), (3, 5.0)] {
            let tone = Tone { gains: [0.7, 1.5, 40.0], gamma };
            for (encoding, white, slack) in
                [(Encoding::U8(tone), 255.0, 0.6 + 0.15 / gamma), (Encoding::U16(tone), 65535.0, 2.5)]
            {
                let rate = |random: &mut Pcg64Mcg, _, x, _| if x == 3 { 0.0 } else { random.random::<f32>().powi(3) };
                let (planes, layout) = (rig.planes(grid, 2 * channels, rate), layout(grid, channels as u32, encoding));
                let (images, display) =
                    (rig.engine.buffer(layout.image_pitch() / 2).unwrap(), layout.display(encoding).unwrap());
                rig.run(
                    tone::Tone { grid, display, count: 2, first_image: 0 },
                    tone::Buffers { planes: &planes.buffer, images: &images },
                );
                let images = rig.recorder.download(&images).unwrap();
                for ((x, y), plane) in pixels(grid).flat_map(|pixel| (0..2 * channels).map(move |plane| (pixel, plane)))
                {
                    let gain = tone.gains[if channels == 1 { 1 } else { plane % 3 }];
                    let expected = white * (gain * planes.at(plane, x, y)).min(1.0).powf(1.0 / gamma);
                    let found = sample(&images, layout, plane / channels, plane % channels, x, y);
                    let slack = if gain * planes.at(plane, x, y) > 1.01 { 0.0 } else { slack };
                    assert!((found - expected).abs() <= slack, "gamma {gamma}: {found}, not {expected}");
                }
            }
        }
    });
}

#[test]
fn view_is_the_root_of_a_tent_over_weighted_sites() {
    at_each_size(|rig, grid| {
        let (mosaic, view, gains) = (rig.noise(grid, 1, 0.0..1.0), rig.scratch(grid, 1), [1.0, 2.0, 0.0, 4.0]);
        rig.run(view::View { grid, gains }, view::Buffers { mosaic: &mosaic.buffer, view: &view });
        rig.expect(grid, &view, 1e-5, |_, x, y| {
            let tap = |(dx, dy): (i32, i32)| {
                let gain = gains[(((x + dx) & 1) + 2 * ((y + dy) & 1)) as usize];
                gain * mosaic.at(0, x + dx, y + dy) / (4 << (dx.abs() + dy.abs())) as f32
            };
            around(1).map(tap).sum::<f32>().sqrt()
        });
    });
}

#[test]
fn halve_filters_with_1_3_3_1() {
    at_each_size(|rig, source| {
        let (grid, taps) = (source.shrunk(2), [0.125, 0.375, 0.375, 0.125]);
        let (full, half) = (rig.noise(source, 1, 0.0..1.0), rig.scratch(grid, 1));
        rig.run(
            halve::Halve { grid, source, ring: source.ring(1), out: grid.ring(1), count: 1, root: 0 },
            halve::Buffers { full: &full.buffer, half: &half },
        );
        rig.expect(grid, &half, 1e-6, |_, x, y| {
            (0..16)
                .map(|k| taps[k % 4] * taps[k / 4] * full.at(0, 2 * x - 1 + k as i32 % 4, 2 * y - 1 + k as i32 / 4))
                .sum()
        });
    });
}
