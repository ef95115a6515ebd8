use super::image::{PATTERNS, filled, layout, sample};
use super::*;
use crate::kernels::spike::{
    accumulate, borrow, correct, direct, fire, follow, interval, mean, mend, neighbours, own_colour, pack,
};
use crate::{Cfa, Encoding, FrameLayout, Orientation};

/// Five words, with rates from none at all to one spike a frame.
pub fn random_words(rig: &mut Rig, grid: Grid) -> Planes<u32> {
    rig.planes(grid, 5, |random, _, x, y| {
        let rate = [0.3, 0.0, 0.005, 0.02, 0.08, 0.9, 1.0][(x + 3 * y) as usize % 7];
        (0..32).map(|bit| u32::from(random.random_bool(rate)) << bit).sum()
    })
}

pub fn spikes(words: &Planes<u32>, x: i32, y: i32) -> Vec<i32> {
    (0..160).filter(|frame| words.at(*frame as usize / 32, x, y) >> (frame % 32) & 1 == 1).collect()
}

/// A pixel's spikes, with two made up at each end as the docs describe.
pub fn completed_spikes(words: &Planes<u32>, x: i32, y: i32) -> Option<Vec<i32>> {
    let real = spikes(words, x, y);
    let (first, last) = (*real.first()?, *real.last()?);
    let opening = (real.get(1).unwrap_or(&160) - first).max(first + 1);
    let closing = (last - real.iter().rev().nth(1).unwrap_or(&-1)).max(160 - last);
    Some([vec![first - 2 * opening, first - opening], real, vec![last + closing, last + 2 * closing]].concat())
}

/// The spikes either side of a word, in a recording of five.
pub fn search(rig: &mut Rig, words: &Planes<u32>, word: u32) -> Buffer<u32> {
    let (grid, pairs) = (words.grid, rig.scratch(words.grid, 2));
    let (ring, rows, end) = (rig.ring(0, 5), [0, grid.height], 160 - 32 * word as i32);
    let search = neighbours::Neighbours { grid, ring, rows, behind: word, ahead: 4 - word, end };
    rig.run(search, neighbours::Buffers { words: &words.buffer, pairs: &pairs });
    pairs
}

#[test]
fn pack_gives_each_upright_pixel_its_bits() {
    at_each_size(|rig, grid| {
        for (orientation, padding, count) in
            [(Orientation::Flip, 0, 32), (Orientation::None, 5, 7), (Orientation::Rotate180, 16, 31)]
        {
            let layout = FrameLayout {
                size: Size { width: grid.width, height: grid.height },
                row_bits: grid.width + padding,
                orientation,
            };
            let stored: Vec<u32> = (0..8 * layout.bytes() + pack::SLACK).map(|_| rig.random.random()).collect();
            let (frames, words) = (rig.upload(&stored), rig.scratch(grid, 2));
            let pack = pack::Pack {
                grid,
                ring: rig.ring(1, 2),
                rows: [0, grid.height],
                count,
                frame_bytes: layout.bytes() as u32,
                row_bits: layout.row_bits,
                flip: (orientation != Orientation::None).into(),
                mirror: (orientation == Orientation::Rotate180).into(),
            };
            rig.run(pack, pack::Buffers { frames: &frames, words: &words });
            let words = rig.download(grid, &words);
            for (x, y) in pixels(grid) {
                let bit = |frame: usize| 8 * frame * layout.bytes() + layout.bit(x as u32, y as u32);
                let expected: u32 =
                    (0..count as usize).map(|frame| (stored[bit(frame) / 32] >> (bit(frame) % 32) & 1) << frame).sum();
                assert_eq!(words.at(1, x, y), expected);
            }
        }
    });
}

#[test]
fn neighbours_and_interval_give_one_over_the_interval_around_a_frame() {
    at_each_size(|rig, grid| {
        let words = random_words(rig, grid);
        for (word, first, step, count) in [(0, 0, 1, 32), (2, 3, 7, 5), (4, 31, 1, 1)] {
            let (pairs, rates) = (search(rig, &words, word), rig.scratch(grid, count as usize));
            let (ring, out, rows) = (rig.ring(word, 5), rig.ring(0, count), [0, grid.height]);
            let buffers = interval::Buffers { words: &words.buffer, pairs: &pairs, rates: &rates };
            rig.run(interval::Interval { grid, ring, out, rows, first, step, count }, buffers);
            rig.expect(grid, &rates, 4e-5, |k, x, y| {
                let frame = 32 * word as i32 + first + k as i32 * step;
                completed_spikes(&words, x, y).map_or(0.0, |spikes| {
                    let next = spikes.partition_point(|&spike| spike < frame);
                    1.0 / (spikes[next] - spikes[next - 1]) as f32
                })
            });
        }
    });
}

#[test]
fn accumulate_is_the_mean_over_the_frames_that_exist() {
    at_each_size(|rig, grid| {
        let words = random_words(rig, grid);
        for window in [1, 8, 41, 400] {
            let (rates, ring, out, rows) = (rig.scratch(grid, 6), rig.ring(0, 5), rig.ring(0, 6), [0, grid.height]);
            let mean = accumulate::Accumulate { grid, ring, out, rows, first: 0, step: 30, count: 6, window, end: 151 };
            rig.run(mean, accumulate::Buffers { words: &words.buffer, rates: &rates });
            rig.expect(grid, &rates, 1e-6, |k, x, y| {
                let opening = 30 * k as i32 - window / 2;
                let frames = opening.max(0)..(opening + window).min(151);
                spikes(&words, x, y).iter().filter(|spike| frames.contains(spike)).count() as f32 / frames.len() as f32
            });
        }
    });
}

#[test]
fn direct_gives_the_images_of_what_interval_and_accumulate_give() {
    at_each_size(|rig, grid| {
        let (words, rates) = (&random_words(rig, grid), &rig.scratch(grid, 3));
        let (pairs, words) = (&search(rig, words, 2), &words.buffer);
        let (ring, out, rows) = (rig.ring(2, 5), rig.ring(0, 3), [0, grid.height]);
        let (first, step, count, end) = (3, 13, 3, 90);
        for (window, cfa) in [0, 0, 0, 41, 7, 200].into_iter().zip([Cfa::None].iter().chain(&PATTERNS).cycle()) {
            if window == 0 {
                let kernel = interval::Interval { grid, ring, out, rows, first, step, count };
                rig.run(kernel, interval::Buffers { words, pairs, rates });
            } else {
                let kernel = accumulate::Accumulate { grid, ring, out, rows, first, step, count, window, end };
                rig.run(kernel, accumulate::Buffers { words, rates });
            }
            let (layout, red) = (layout(grid, cfa.channels(), Encoding::Rates), cfa.red_site());
            let (images, display) =
                (&rig.engine.buffer(layout.image_pitch()).unwrap(), layout.display(Encoding::Rates).unwrap());
            let kernel = direct::Direct { grid, ring, display, first, step, count, window, end, red, first_image: 1 };
            rig.run(kernel, direct::Buffers { words, pairs, images });
            let images = rig.recorder.download(images).unwrap();
            for (k, values) in rig.recorder.download(rates).unwrap().chunks(grid.len()).enumerate() {
                let mosaic = Planes { grid, values: values.into(), buffer: rates.clone() };
                for ((x, y), channel) in
                    pixels(grid).flat_map(|pixel| (0..cfa.channels() as usize).map(move |channel| (pixel, channel)))
                {
                    let found = sample(&images, layout, k + 1, channel, x, y);
                    assert!((found - filled(&mosaic, *cfa, channel, x, y)).abs() < 1e-6, "{grid:?} {cfa:?} {window}");
                }
            }
        }
    });
}

#[test]
fn fire_crosses_the_threshold_and_resets() {
    at_each_size(|rig, grid| {
        let (words, frames, one) = (grid.len().div_ceil(32), 5, fire::THRESHOLD);
        for keep_excess in [0, 1] {
            let mut held: Vec<u32> = (0..32 * words).map(|_| rig.random.random_range(0..one)).collect();
            let gathered: Vec<u32> =
                (0..32 * words * frames).map(|_| rig.random.random_range(0..=5) * one / 4).collect();
            let (light, charge, bits) =
                (rig.upload(&gathered), rig.upload(&held), rig.engine.buffer(words * frames).unwrap());
            let fire = fire::Fire { words: words as u32, frames: frames as u32, keep_excess };
            rig.run(fire, fire::Buffers { light: &light, charge: &charge, bits: &bits });
            let bits = rig.recorder.download(&bits).unwrap();
            for (index, light) in gathered.iter().enumerate() {
                let held = &mut held[index % (32 * words)];
                *held += light;
                assert_eq!(bits[index / 32] >> (index % 32) & 1 == 1, *held >= one);
                if *held >= one {
                    *held = if keep_excess == 1 { (*held - one).min(one - 1) } else { 0 };
                }
            }
            assert_eq!(rig.recorder.download(&charge).unwrap(), held);
        }
    });
}

#[test]
fn mean_wraps_round_the_ring() {
    at_each_size(|rig, grid| {
        let (rates, mean, ring) = (rig.noise(grid, 5, 0.0..1.0), rig.scratch(grid, 1), rig.ring(3, 5));
        rig.run(
            mean::Mean { grid, ring, rows: [0, grid.height], count: 3 },
            mean::Buffers { rates: &rates.buffer, mean: &mean },
        );
        rig.expect(grid, &mean, 1e-6, |_, x, y| [3, 4, 0].map(|k| rates.at(k, x, y)).iter().sum::<f32>() / 3.0);
    });
}

#[test]
fn follow_sums_each_frame_times_the_colour_mask_and_the_mask_itself() {
    at_each_size(|rig, grid| {
        for cfa in PATTERNS.into_iter().chain([Cfa::None]) {
            let (rates, flow, channels) =
                (rig.noise(grid, 13, 0.0..1.0), rig.noise(grid, 2, -2.0..2.0), cfa.channels());
            let (sums, ring, rows, red) =
                (rig.scratch(grid, 2 * channels as usize), rig.ring(0, 13), [0, grid.height], cfa.red_site());
            for fresh in [1, 0] {
                let follow =
                    follow::Follow { grid, ring, rows, count: 13, start: -1.0, step: 0.25, channels, red, fresh };
                rig.run(follow, follow::Buffers { rates: &rates.buffer, flow: &flow.buffer, sums: &sums });
            }
            rig.expect(grid, &sums, 1e-4, |plane, x, y| {
                let frame = |k: usize| {
                    let time = k as f32 / 4.0 - 1.0;
                    let (x, y) = (x as f32 + time * flow.at(0, x, y), y as f32 + time * flow.at(1, x, y));
                    let inside =
                        (-0.5..=grid.width as f32 - 0.5).contains(&x) && (-0.5..=grid.height as f32 - 0.5).contains(&y);
                    let taps = rates.taps(x, y).filter(|tap| {
                        inside && cfa.channel_at(tap.0 as u32, tap.1 as u32) == plane % channels as usize
                    });
                    taps.map(|(x, y, weight)| weight * if plane < channels as usize { rates.at(k, x, y) } else { 1.0 })
                        .sum::<f32>()
                };
                2.0 * (0..13).map(frame).sum::<f32>()
            });
        }
    });
}

#[test]
fn own_colour_and_borrow_divide_the_sums_and_fill_where_there_are_none() {
    at_each_size(|rig, grid| {
        for cfa in PATTERNS {
            let lacks = |channel, x: i32, y: i32| x % 3 == 0 && channel != cfa.channel_at(x as u32, y as u32);
            let sums = rig.planes(
                grid,
                6,
                |random, k, x, y| if lacks(k % 3, x, y) { 0.0 } else { random.random_range(20.0..40f32) },
            );
            let (mosaic, planes, red) = (rig.scratch(grid, 1), rig.scratch(grid, 3), cfa.red_site());
            let ratio = |channel, x, y| sums.at(channel, x, y) / sums.at(3 + channel, x, y);
            rig.run(
                own_colour::OwnColour { grid, channels: 3, red },
                own_colour::Buffers { sums: &sums.buffer, mosaic: &mosaic },
            );
            rig.expect(grid, &mosaic, 1e-6, |_, x, y| ratio(cfa.channel_at(x as u32, y as u32), x, y));
            rig.run(
                borrow::Borrow { grid, red, fill: 1.0 },
                borrow::Buffers { sums: &sums.buffer, mosaic: &mosaic, planes: &planes },
            );
            let mosaic = rig.download(grid, &mosaic);
            rig.expect(grid, &planes, 2e-3, |c, x, y| {
                if lacks(c, x, y) { filled(&mosaic, cfa, c, x, y) } else { ratio(c, x, y) }
            });
        }
    });
}

#[test]
fn correct_takes_out_dark_current_and_gain() {
    at_each_size(|rig, grid| {
        let (gains, darks, rates) =
            (rig.noise(grid, 1, 0.5..2.0), rig.noise(grid, 1, 0.0..0.1), rig.noise(grid, 2, 0.0..1.0));
        let words: Vec<_> =
            gains.values.iter().zip(&darks.values).map(|(gain, dark)| correct::correction(*gain, *dark)).collect();
        let (corrections, ring) = (rig.upload(&words), rig.ring(1, 2));
        rig.run(
            correct::Correct { grid, ring, rows: [0, grid.height], count: 2 },
            correct::Buffers { corrections: &corrections, rates: &rates.buffer },
        );
        rig.expect(grid, &rates.buffer, 2e-4, |k, x, y| {
            (rates.at(k, x, y) - darks.at(0, x, y)).max(0.0) / gains.at(0, x, y)
        });
    });
}

#[test]
fn mend_copies_the_nearer_neighbour_or_averages_both() {
    at_each_size(|rig, grid| {
        for averages in [0, 1] {
            let (rates, ring) = (rig.noise(grid, 2, 0.0..1.0), rig.ring(0, 2));
            let stuck: Vec<_> = (0..grid.height).map(|y| [0, 2, 4, 0].map(|x| y * grid.stride + x)).collect();
            let (stuck, planes) = (rig.upload(&stuck), rates.buffer.cast());
            rig.run(
                mend::Mend { ring, entries: [0, grid.height], count: 2, averages },
                mend::Buffers { stuck: &stuck, planes: &planes },
            );
            rig.expect(grid, &rates.buffer, 0.0, |k, x, y| {
                let stored = |x: usize| rates.values[k * grid.len() + (y as u32 * grid.stride) as usize + x];
                if x == 0 { (stored(2) + stored(2 + 2 * averages as usize)) / 2.0 } else { rates.at(k, x, y) }
            });
        }
    });
}
