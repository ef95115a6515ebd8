use super::fusion::unpacked;
use super::spike::{completed_spikes, random_words, search};
use super::*;
use crate::Cfa;
use crate::kernels::net::{describe, repack, sense, surprise};

#[test]
fn sense_takes_each_pixels_own_colour() {
    at_each_size(|rig, grid| {
        for cfa in [Cfa::None, Cfa::Rggb, Cfa::Gbrg] {
            let (channels, mosaics) = (cfa.channels(), rig.scratch(grid, 1));
            let (row, out) = (channels * grid.width + 4, rig.ring(0, 1));
            let image = rig.upload(&(0..row * grid.height).map(|index| index as f32).collect::<Vec<_>>());
            rig.run(
                sense::Sense { grid, out, row, channels, red: cfa.red_site() },
                sense::Buffers { image: &image, mosaics: &mosaics },
            );
            rig.expect(grid, &mosaics, 0.0, |_, x, y| {
                let channel = if channels == 1 { 0 } else { cfa.channel_at(x as u32, y as u32) as u32 };
                (y as u32 * row + x as u32 * channels + channel) as f32
            });
        }
    });
}

#[test]
fn surprise_is_tfi_less_the_estimates_mean_over_the_interval() {
    at_each_size(|rig, grid| {
        let (words, mosaics, surprises) =
            (random_words(rig, grid), rig.noise(grid, 20, 0.0..1.0), rig.scratch(grid, 1));
        let (pairs, rows) = (search(rig, &words, 2), [0, grid.height]);
        let [words_ring, ring, out] = [rig.ring(2, 5), rig.ring(0, 20), rig.ring(0, 1)];
        let kernel = surprise::Surprise {
            grid,
            words_ring,
            ring,
            out,
            rows,
            frame: 6,
            end: 96,
            opening: -14,
            count: 20,
            calibrated: 0,
        };
        let (words_buffer, corrections) = (&words.buffer, &rig.upload(&[0]));
        rig.run(
            kernel,
            surprise::Buffers {
                words: words_buffer,
                pairs: &pairs,
                corrections,
                mosaics: &mosaics.buffer,
                surprises: &surprises,
            },
        );
        rig.expect(grid, &surprises, 2e-4, |_, x, y| {
            let spikes = completed_spikes(&words, x, y).unwrap_or(vec![-16000, 16000]);
            let at = |frame: i32| {
                let next = spikes.partition_point(|&spike| spike < frame);
                let known = spikes[next - 1].max(50)..spikes[next].min(90);
                let light: f32 = known.clone().map(|frame| mosaics.at((frame as usize - 50) / 2, x, y)).sum();
                1.0 / (spikes[next] - spikes[next - 1]) as f32 - light / known.len() as f32
            };
            0.5 * (at(70) + at(71))
        });
    });
}

#[test]
fn describe_carries_surprises_back_along_the_motion() {
    at_each_size(|rig, grid| {
        for cfa in [Cfa::None, Cfa::Grbg].into_iter().filter(|&cfa| cfa == Cfa::None || grid.width > 1) {
            let (cells, channels, colours) = (grid.shrunk(4), cfa.channels(), rig.noise(grid, 3, 0.1..0.9));
            let (keyframes, ring) = (rig.scratch(grid, 1), rig.ring(0, 1));
            rig.run(
                repack::Repack { grid, out: ring, channels },
                repack::Buffers { planes: &colours.buffer, keyframes: &keyframes },
            );
            let packed = rig.download(grid, &keyframes);
            let colour = |channel: usize, x, y| unpacked(packed.at(0, x, y), channels, channel);
            assert!(
                pixels(grid).all(|(x, y)| (colour(2, x, y) - colours.at(channels as usize - 1, x, y)).abs() < 0.005)
            );

            let motions = rig.planes(cells, 6, |random, plane, _, _| {
                random.random_range(if plane < 4 { -0.1..0.1f32 } else { 0.0..1e-3 })
            });
            let (surprises, features, bases) =
                (rig.noise(grid, 12, -0.1..0.1), rig.scratch(grid, 24), rig.scratch(grid, 4));
            let motion_ring = Ring { plane: 6 * cells.plane, ..ring };
            let kernel = describe::Describe {
                grid,
                cells,
                keyframe_ring: ring,
                motion_ring,
                ring: rig.ring(0, 12),
                opening: -19,
                count: 12,
                channels,
                red: cfa.red_site(),
            };
            let buffers = describe::Buffers {
                keyframes: &keyframes,
                motions: &motions.buffer,
                surprises: &surprises.buffer,
                features: &features,
                bases: &bases,
            };
            rig.run(kernel, buffers);

            let mean = |channel, x, y| around(1).map(|(dx, dy)| colour(channel, x + dx, y + dy)).sum::<f32>() / 9.0;
            let root = |x, y| ((0..3).map(|channel| mean(channel, x, y)).sum::<f32>() / 3.0 + describe::DARK).sqrt();
            rig.expect(grid, &bases, 1e-4, |plane, x, y| if plane < 3 { colour(plane, x, y) } else { root(x, y) });
            rig.expect(grid, &features, 1e-3, |feature, x, y| {
                let (motion, channel) = (|plane| motions.at(plane, x / 4, y / 4), feature % 3);
                // Over a window, of a value of the time and of each time's sample of the surprises or of 1.
                let sum = |reach: f32, channel: Option<usize>, counts: bool, value: &dyn Fn(f32, f32) -> f32| {
                    let each = (0..12).map(|k| {
                        let time = 2.0 * k as f32 - 19.0;
                        let [px, py] = [0, 1].map(|axis| {
                            [x, y][axis] as f32 + 2.0 * (motion(axis) * time + motion(2 + axis) * time.abs())
                        });
                        let inside =
                            px.min(py) >= -0.5 && px <= grid.width as f32 - 0.5 && py <= grid.height as f32 - 0.5;
                        let taps = surprises.taps(px, py).map(|(x, y, weight)| {
                            let share = channel.filter(|_| channels == 3).map_or(1.0, |channel| {
                                f32::from(cfa.channel_at(x as u32, y as u32) == channel) * [4.0, 2.0, 4.0][channel]
                            });
                            f32::from(inside) * share * weight * if counts { 1.0 } else { surprises.at(k, x, y) }
                        });
                        (1.0 - (time / reach).powi(2)).max(0.0) * 1.5 / reach * value(time, taps.sum())
                    });
                    each.sum::<f32>()
                };
                let (gain, medium) = (describe::SURPRISE_GAIN / root(x, y), describe::MEDIUM);
                match feature {
                    0..3 => (colour(channel, x, y) - mean(channel, x, y)) * describe::DETAIL_GAIN / root(x, y),
                    3..6 => 3.0 * (colour(channel, x, y) + describe::DARK).sqrt() - 1.5,
                    6..9 => 0.5 * gain * sum(describe::SHORT, Some(channel), false, &|_, sample| sample),
                    9..12 => gain * sum(medium, Some(channel), false, &|_, sample| sample),
                    12..15 => gain * sum(describe::LONG, Some(channel), false, &|_, sample| sample),
                    15..18 => sum(medium, Some(channel), true, &|_, sample| sample) - 1.0,
                    18 | 19 => {
                        gain * sum(medium, None, false, &|time, sample| {
                            f32::from((time < 0.0) == (feature == 18)) * sample.abs()
                        })
                    }
                    20 => 2.0 * gain * sum(medium, None, false, &|time, sample| sample * time / medium),
                    21 => 4.0 * motion(0).hypot(motion(1)),
                    22 => gain * motion(4).sqrt(),
                    _ => motion(5),
                }
            });
        }
    });
}
