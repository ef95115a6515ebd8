use super::flow::texture;
use super::image::{PATTERNS, filled, layout, sample};
use super::spike::{completed_spikes, random_words, search, spikes};
use super::*;
use crate::kernels::fusion::{charge, expose, hue, measure, merge, refine, settle, steady, tween};
use crate::{Cfa, Encoding};

/// The docs' definition of a packed pixel.
pub fn unpacked(word: u32, channels: u32, channel: usize) -> f32 {
    let (field, digits) = [(word & 0x7ff, 8), (word >> 11 & 0x7ff, 8), (word >> 22, 7)][channel];
    let float = (1.0 + (field % (1 << digits)) as f32 / (1 << digits) as f32) * (1 << (field >> digits)) as f32;
    if channels == 1 { f32::from_bits(word) } else { (float - 1.0) / 254.0 }
}

fn grey_words(rig: &mut Rig, count: usize, value: impl Fn(usize, f32, f32) -> f32) -> Buffer<u32> {
    rig.planes(rig.grid, count, |_, k, x, y| value(k, x as f32, y as f32).to_bits()).buffer
}

/// The pixels at least `margin` from every edge.
fn inner(grid: Grid, margin: i32) -> impl Iterator<Item = (i32, i32)> {
    pixels(grid)
        .filter(move |&(x, y)| x.min(y) >= margin && x + margin < grid.width as i32 && y + margin < grid.height as i32)
}

#[test]
fn charge_follows_a_cubic_through_the_spikes() {
    at_each_size(|rig, grid| {
        let words = random_words(rig, grid);
        for word in [0, 2, 4] {
            let (pairs, mosaics) = (search(rig, &words, word), rig.scratch(grid, 8));
            let charge =
                charge::Charge { grid, ring: rig.ring(word, 5), rows: [0, grid.height], first: 0, end: 32, count: 8 };
            rig.run(charge, charge::Buffers { words: &words.buffer, pairs: &pairs, mosaics: &mosaics });
            rig.expect(grid, &mosaics, 1e-4, |k, x, y| {
                let Some(spikes) = completed_spikes(&words, x, y) else { return 0.0 };
                let charge_at = |time: i32| {
                    let next = spikes.partition_point(|&spike| spike < time);
                    let [a, b, c] = [next - 1, next, next + 1].map(|end| (spikes[end] - spikes[end - 1]) as f32);
                    let z = (time - spikes[next - 1] - 1) as f32 / b;
                    let knot = |from: f32, to: f32| {
                        let strength =
                            charge::BEND * z * (1.0 - z) / (from + to) + charge::SHARPEN / (from + to + charge::SOFTEN);
                        strength * ((to - from).abs() - charge::JITTER).max(0.0).copysign(to - from)
                    };
                    next as f32 + z + (1.0 - z) * knot(a, b) + z * knot(b, c)
                };
                let opening = 32 * word as i32 + 4 * k as i32;
                (charge_at(opening + 4) - charge_at(opening)) / 4.0
            });
        }
    });
}

#[test]
fn steady_is_the_rate_between_the_first_and_last_spikes() {
    at_each_size(|rig, grid| {
        let (words, mosaics) = (random_words(rig, grid), rig.scratch(grid, 1));
        let steady = steady::Steady { grid, ring: rig.ring(0, 5), rows: [0, grid.height], count: 5, frames: 160 };
        rig.run(steady, steady::Buffers { words: &words.buffer, mosaics: &mosaics });
        rig.expect(grid, &mosaics, 1e-6, |_, x, y| match &spikes(&words, x, y)[..] {
            [first, between @ .., last] => (between.len() + 1) as f32 / (last - first) as f32,
            few => few.len() as f32 / 160.0,
        });
    });
}

#[test]
fn hue_favours_the_direction_in_which_it_is_smoother() {
    at_each_size(|rig, grid| {
        let (mosaics, hues) = (rig.noise(grid, 2, 0.0..1.0), rig.scratch(grid, 2));
        rig.run(hue::Hue { grid, count: 2 }, hue::Buffers { mosaics: &mosaics.buffer, hues: &hues });
        rig.expect(grid, &hues, 1e-4, |k, x, y| {
            let [(along, rough_along), (down, rough_down)] = [(1, 0), (0, 1)].map(|(dx, dy)| {
                let step = |x: i32, y: i32| {
                    (-2..=2)
                        .zip([-0.25, 0.5, -0.5, 0.5, -0.25])
                        .map(|(i, tap)| tap * mosaics.at(k, x + i * dx, y + i * dy))
                        .sum::<f32>()
                };
                let rough: f32 =
                    around(2).map(|(i, j)| (step(x + i + dx, y + j + dy) - step(x + i - dx, y + j - dy)).abs()).sum();
                ((2.0 * step(x, y) - step(x - dx, y - dy) - step(x + dx, y + dy)) / 4.0, (4.0 * rough).powi(4) + 1e-8)
            });
            (rough_down * along + rough_along * down) / (rough_along + rough_down)
        });
    });
}

#[test]
fn expose_takes_green_from_the_hue_and_red_and_blue_from_green() {
    at_each_size(|rig, grid| {
        for cfa in PATTERNS.into_iter().chain([Cfa::None]) {
            let (sensed, hues, exposures) =
                (rig.noise(grid, 1, -0.1..1.1), rig.noise(grid, 1, -0.2..0.2), rig.scratch(grid, 1));
            let (out, rows, channels, red) = (rig.ring(0, 1), [0, grid.height], cfa.channels(), cfa.red_site());
            let buffers = expose::Buffers { sensed: &sensed.buffer, mosaic: &hues.buffer, exposures: &exposures };
            rig.run(expose::Expose { grid, out, rows, count: 1, channels, red }, buffers);
            let exposures = rig.download(grid, &exposures);
            for ((x, y), channel) in
                pixels(grid).flat_map(|pixel| (0..channels as usize).map(move |channel| (pixel, channel)))
            {
                let less_green =
                    |channel| if channel == 1 || channels == 1 { 0.0 } else { filled(&hues, cfa, channel, x, y) };
                let expected = (sensed.at(0, x, y) + less_green(cfa.channel_at(x as u32, y as u32))
                    - less_green(channel))
                .clamp(0.0, 1.0);
                assert!(
                    (unpacked(exposures.at(0, x, y), channels, channel) - expected).abs()
                        <= (expected + 1.0 / 254.0) / 255.0
                );
            }
        }
    });
}

#[test]
fn measure_picks_the_better_guess_and_gives_equations_that_the_motion_solves() {
    at_each_size(|rig, grid| {
        let (cells, motion) = (grid.shrunk(2), [0.15, -0.1, 0.0, 0.0]);
        let views = rig.planes(grid, 10, |_, k, x, y| {
            let time = 4.0 * k as f32 - 18.0;
            texture(x as f32 - motion[0] * time, y as f32 - motion[1] * time)
        });
        let guess = rig.planes(cells, 4, |_, part, x, _| if x % 2 == 0 { 0.9 * motion[part] } else { -motion[part] });
        let (evidence, ring) = (rig.scratch(cells, 11), rig.ring(0, 10));
        let (steps, centre, available) = ([0, 2, 4], 5, 10);
        let measure = measure::Measure {
            grid,
            cells,
            guesses: cells,
            ring,
            steps,
            count: 1,
            centre,
            available,
            coarser: 0,
            spread: 1,
            bends: 1,
        };
        rig.run(measure, measure::Buffers { views: &views.buffer, guess: &guess.buffer, evidence: &evidence });
        let evidence = rig.download(cells, &evidence);
        for (x, y) in inner(cells, 3) {
            let [vx, _, _, _, xx, xy, yy, bx, by, ..] = std::array::from_fn::<_, 11, _>(|k| evidence.at(k, x, y));
            assert_eq!(vx, 0.9 * motion[0], "({x}, {y})");
            // The guess is 0.018 off.
            assert!(
                (xx * motion[0] + xy * motion[1] - bx).hypot(xy * motion[0] + yy * motion[1] - by) < 0.005 * (xx + yy),
                "({x}, {y})"
            );
        }
    });
}

#[test]
fn settle_solves_the_weighted_evidence_of_cells_that_move_alike() {
    at_each_size(|rig, cells| {
        let evidence = rig.planes(cells, 11, |random, k, _, _| match k {
            0..4 => random.random_range(-0.1..0.1f32),
            4 | 6 => random.random_range(50.0..500.0),
            _ => random.random_range(-40.0..40.0),
        });
        let (motions, out) = (rig.scratch(cells, 4), Ring { plane: 4 * cells.plane, ..rig.ring(0, 1) });
        rig.run(
            settle::Settle { cells, out, count: 1 },
            settle::Buffers { evidence: &evidence.buffer, motions: &motions },
        );
        rig.expect(cells, &motions, 1e-5, |plane, x, y| {
            let weight = |(dx, dy): (i32, i32)| {
                let [across, down] =
                    [0, 1].map(|k| (evidence.at(k, x + dx, y + dy) - evidence.at(k, x, y)) / settle::KINSHIP);
                (1.0 + across * across + down * down).powi(-2) / (1.0 + settle::FALLOFF * (dx * dx + dy * dy) as f32)
            };
            let mean = |k| {
                around(2).map(|at| weight(at) * evidence.at(k, x + at.0, y + at.1)).sum::<f32>()
                    / around(2).map(weight).sum::<f32>()
            };
            let (stiffness, kept) = [(settle::STIFFNESS, 1.0), (settle::BEND_STIFFNESS, settle::BEND_KEPT)][plane / 2];
            let [own, other] = [plane, plane ^ 1]
                .map(|k| (mean(4 + 2 * (k % 2)) + stiffness, mean(7 + k) + stiffness * kept * mean(k)));
            (other.0 * own.1 - mean(5) * other.1) / (own.0 * other.0 - mean(5).powi(2))
        });
    });
}

/// A ring of keyframes' six planes, each the same for every tile.
fn about_tiles(rig: &mut Rig, keyframes: usize, planes: [f32; 6]) -> (Grid, Ring, Buffer<f32>) {
    let cells = rig.grid.shrunk(4);
    let ring = Ring { plane: 6 * cells.plane, ..cells.ring(keyframes as u32) };
    (cells, ring, rig.planes(cells, 6 * keyframes, |_, k, _, _| planes[k % 6]).buffer)
}

#[test]
fn merge_aligns_exposures_and_leaves_out_one_that_is_unlike() {
    at_each_size(|rig, grid| {
        let (velocity, bend) = ([0.31, -0.17], 0.053);
        let exposures = grey_words(rig, 12, |k, x, y| {
            let time = 4.0 * k as f32 - 22.0;
            if k == 3 { 3.0 } else { texture(x - velocity[0] * time - bend * time.abs(), y - velocity[1] * time) }
        });
        let (cells, motion_ring, motions) =
            about_tiles(rig, 1, [velocity[0] / 2.0, velocity[1] / 2.0, bend / 2.0, 0.0, 0.0, 0.0]);
        let (steady, merged, ring, rows) =
            (grey_words(rig, 1, |_, _, _| 0.0), rig.scratch(grid, 1), rig.ring(0, 12), [0, grid.height]);
        let merge =
            merge::Merge { grid, cells, ring, motion_ring, rows, count: 1, centre: 6, available: 12, channels: 1 };
        rig.run(merge, merge::Buffers { pictures: &exposures, motions: &motions, steady: &steady, merged: &merged });
        let (merged, motions) = (rig.download(grid, &merged), rig.download(cells, &motions));
        for (x, y) in inner(grid, 12) {
            assert!((merged.at(0, x, y) - texture(x as f32, y as f32)).abs() < 4e-3, "({x}, {y})");
            assert!(motions.at(4, x / 4, y / 4) < 1e-5);
        }
    });
}

#[test]
fn refine_removes_the_stated_noise_and_keeps_an_edge() {
    at_each_size(|rig, grid| {
        let clean = |x: i32| if x < 9 { 0.2 } else { 0.7 };
        let merged =
            rig.planes(grid, 3, |random, k, x, _| [clean(x) + random.random_range(-0.017..0.017), 0.1, -0.05][k]);
        let ((cells, motion_ring, motions), keyframes) =
            (about_tiles(rig, 1, [0.0, 0.0, 0.0, 0.0, 1e-4, 0.0]), rig.scratch(grid, 1));
        let refine = refine::Refine { grid, cells, out: rig.ring(0, 1), motion_ring, count: 1, channels: 3 };
        rig.run(refine, refine::Buffers { merged: &merged.buffer, motions: &motions, keyframes: &keyframes });
        let keyframes = rig.download(grid, &keyframes);
        for (channel, offset) in [0.1, -0.05, -0.05].into_iter().enumerate() {
            let error = |(x, y)| unpacked(keyframes.at(0, x, y), 3, channel) - offset - clean(x);
            let (edge, flat): (Vec<_>, Vec<_>) = pixels(grid).partition(|(x, _)| (7..11).contains(x));
            let rms = (flat.iter().map(|&pixel| error(pixel).powi(2)).sum::<f32>() / flat.len() as f32).sqrt();
            // The noise was 0.01. A few pixels have too few neighbours to lose it.
            assert!(rms < if grid.width < 9 { 0.02 } else { 0.0065 }, "{grid:?}: {rms}");
            // The edge is sharpened a little, and not blurred.
            assert!(
                edge.into_iter()
                    .all(|pixel| (-0.03..0.05).contains(&(error(pixel) * if pixel.0 < 9 { -1.0 } else { 1.0 })))
            );
        }
    });
}

#[test]
fn tween_moves_the_keyframes_and_gives_way_to_tfi_only_where_restless() {
    at_each_size(|rig, grid| {
        // Each pixel fires in every frame or in every eighth, which no keyframe shows.
        let words = rig.planes(grid, 5, |_, _, x, y| if (x + y) % 2 == 0 { u32::MAX } else { 0x0101_0101 });
        let scene = |time: f32, x: f32, y: f32| texture(x - 0.4 * time, y + 0.1 * time);
        let (keyframes, pairs) = (grey_words(rig, 2, |k, x, y| scene(8.0 * k as f32, x, y)), search(rig, &words, 2));
        for unrest in [0.0, 1.0] {
            let ((cells, motion_ring, motions), layout) =
                (about_tiles(rig, 2, [0.2, -0.05, 0.0, 0.0, 0.0, unrest]), layout(grid, 1, Encoding::Rates));
            let (images, display) =
                (rig.engine.buffer(2 * layout.image_pitch()).unwrap(), layout.display(Encoding::Rates).unwrap());
            let (keyframe_ring, word_ring, rows) = (rig.ring(0, 2), rig.ring(2, 5), [0, grid.height]);
            let tween = tween::Tween {
                grid,
                cells,
                display,
                keyframe_ring,
                motion_ring,
                word_ring,
                rows,
                first: 8,
                step: 1,
                count: 8,
                red: 0,
                calibrated: 0,
                fade: 4.0,
            };
            rig.run(
                tween,
                tween::Buffers {
                    pictures: &keyframes,
                    motions: &motions,
                    words: &words.buffer,
                    pairs: &pairs,
                    corrections: &pairs,
                    images: &images,
                },
            );
            let images = rig.recorder.download(&images).unwrap();
            for ((x, y), k) in inner(grid, 5).flat_map(|pixel| (0..8).map(move |k| (pixel, k))) {
                let (found, tfi) = (sample(&images, layout, k, 0, x, y), if (x + y) % 2 == 0 { 1.0 } else { 0.125 });
                let (expected, slack) =
                    if unrest == 0.0 { (scene(k as f32 + 1.0, x as f32, y as f32), 5e-3) } else { (tfi, 0.15) };
                assert!(
                    (found - expected).abs() < slack,
                    "unrest {unrest}, image {k}, ({x}, {y}): {found}, not {expected}"
                );
            }
        }
    });
}
