use glam::{Mat2, Vec2, vec2};

use super::*;
use crate::kernels::thermal::{bandpass, clean, detect, splat};
use crate::kernels::{Blob, DOT_SLOTS, Dot, Scene};

/// A blob's squared distance to a pixel, in standard deviations.
pub fn distance(blob: &Blob, x: i32, y: i32) -> f32 {
    let covariance = Mat2::from_cols_array(&[blob.variance.x, blob.covariance, blob.covariance, blob.variance.y]);
    let offset = vec2(x as f32, y as f32) - blob.place;
    offset.dot(covariance.inverse() * offset)
}

/// A tent, less the mean of eight pixels on a ring.
pub fn response(at: impl Fn(i32, i32) -> f32) -> f32 {
    let weight = |dx: i32, dy: i32| match dx * dx + dy * dy {
        near @ 0..=2 => 0.25 / (1 << near) as f32,
        8 | 9 => -0.125,
        _ => 0.0,
    };
    around(3).map(|(dx, dy)| weight(dx, dy) * at(dx, dy)).sum()
}

#[test]
fn clean_scales_samples_mends_stuck_pixels_and_learns_the_pattern_from_the_residual() {
    at_each_size(|rig, grid| {
        for (learning, most, is_float) in [(0.0, 0.0, false), (1.0, f32::MAX, true), (0.25, 6.0, false)] {
            // One kind stands out from its neighbours, but not from the noise. The brightest floats are clipped.
            let sample = |random: &mut Pcg64Mcg, _, _, _| match random.random_range(0..30) {
                0 => 30000.0 * if is_float { 1e30 } else { 1.0 },
                1 => 10000.0,
                2 => 20028.0,
                _ => random.random_range(20000..20004) as f32,
            };
            let stored = rig.planes(grid, 1, sample);
            let floats = grid.unpad(&stored.values);
            let words: Vec<_> = floats.iter().map(|&sample| sample as u16).collect();
            let samples = &rig.upload::<u32>(&match is_float {
                true => bytemuck::pod_collect_to_vec(&floats),
                false => bytemuck::pod_collect_to_vec(&words),
            });
            let (residual, pattern) = (rig.noise(grid, 1, -9.0..9.0), rig.noise(grid, 1, -50.0..50.0));
            let (scene, frame) =
                (&rig.upload(&[Scene { noise: 2.0, level: 1.5, ..Scene::default() }]), &rig.scratch(grid, 1));
            rig.run(
                clean::Clean { grid, ambient: 20000.0, gain: 0.5, floats: is_float.into(), learning },
                clean::Buffers { samples, residual: &residual.buffer, scene, pattern: &pattern.buffer, frame },
            );
            let learned = |_, x, y| {
                let change = learning * (residual.at(0, x, y) - 1.5).clamp(-most, most);
                if learning > 0.0 { pattern.at(0, x, y) + 1.5 + change } else { 0.0 }
            };
            rig.expect(grid, &pattern.buffer, 1e-5, learned);
            rig.expect(grid, frame, 1e-4, |_, x, y| {
                let count = |(dx, dy)| (0.5 * (stored.at(0, x + dx, y + dy) - 20000.0)).min(1e6);
                let mut near: Vec<_> = around(1).map(count).collect();
                let own = near.remove(4);
                near.sort_by(f32::total_cmp);
                let (middle, range) = (0.5 * (near[1] + near[6]), (near[6] - near[1]).max(1.0));
                let is_suspect = [-1, 1].iter().any(|&dy| (own - count((0, dy))).abs() > 16.0);
                (if is_suspect && (own - middle).abs() > 3.5 * range { middle } else { own }) - learned(0, x, y)
            });
        }
    });
}

#[test]
fn bandpass_is_a_tent_less_a_ring() {
    at_each_size(|rig, grid| {
        let (half, out) = (rig.noise(grid, 1, -1.0..1.0), rig.scratch(grid, 1));
        rig.run(bandpass::Bandpass { grid }, bandpass::Buffers { half: &half.buffer, response: &out });
        rig.expect(grid, &out, 1e-6, |_, x, y| response(|dx, dy| half.at(0, x + dx, y + dy)));
    });
}

#[test]
fn detect_gives_each_tiles_highest_local_maximum_and_its_mean_size() {
    at_each_size(|rig, grid| {
        let (kernel, plane) = (detect::Detect::new(grid), rig.noise(grid, 1, -1.0..1.0));
        let tiles = rig.engine.buffer(kernel.tiles() as usize).unwrap();
        rig.run(kernel, detect::Buffers { response: &plane.buffer, tiles: &tiles });
        let at = |(x, y): (i32, i32)| plane.at(0, x, y);
        for (k, found) in (0..).zip(rig.recorder.download(&tiles).unwrap()) {
            let tile =
                (0..64).map(|i| (8 * (k % kernel.across as i32) + i % 8, 8 * (k / kernel.across as i32) + i / 8));
            let is_peak = |&(x, y): &(i32, i32)| {
                let beats = |(dx, dy)| (dx, dy) == (0, 0) || at((x, y)) > at((x + dx, y + dy)).max(0.0);
                x < grid.width as i32 && y < grid.height as i32 && around(1).all(beats)
            };
            let best = tile.clone().filter(is_peak).max_by(|a, b| at(*a).total_cmp(&at(*b)));
            assert_eq!(found[..3], best.map_or([0.0; 3], |(x, y)| [at((x, y)), x as f32, y as f32]), "{grid:?}");
            assert!((found[3] - tile.map(|pixel| at(pixel).abs() / 64.0).sum::<f32>()).abs() < 1e-5);
        }
    });
}

#[test]
fn splat_sums_gaussians_that_end_at_four_deviations() {
    at_each_size(|rig, grid| {
        let blob = |k| {
            let mut between = |low: f32, high: f32| rig.random.random_range(low..high);
            let place = vec2(between(-9.0, grid.width as f32 + 9.0), between(-9.0, grid.height as f32 + 9.0));
            let variance = vec2(between(1.0, 3.0), between(1.0, 3.0)) * [0.3, 2.0, 60.0][k as usize % 3];
            let covariance = between(-0.8, 0.8) * variance.element_product().sqrt();
            Blob { place, variance, covariance, peak: between(-1.0, 4.0).max(0.0) }
        };
        let mut all: Vec<_> = (0..DOT_SLOTS).map(blob).collect();
        all[1].place = Vec2::splat(-1e7);
        let scene = Scene { first: DOT_SLOTS - 30, count: 70, born: 9, ..Scene::default() };
        let (base, blobs, ring) = (rig.noise(grid, 1, 0.0..1.0), rig.upload(&all), rig.upload(&[scene]));
        // Every third dot is as it was predicted.
        let predicted = |slot: usize| all[if slot.is_multiple_of(3) { slot } else { slot ^ 64 }];
        let dots: Vec<_> = (0..all.len()).map(|slot| Dot { expected: predicted(slot), ..Dot::default() }).collect();
        let (dots, adds_to_sum) = (&rig.upload(&dots), [splat::BORN, splat::REFITTED]);
        for (listed, sign, on_base) in
            [(splat::LIVE, -1.0, 1), (splat::BORN, -1.0, 1), (splat::REFITTED, -1.0, 1), (33, 1.0, 0), (0, 1.0, 0)]
        {
            let sum = if adds_to_sum.contains(&listed) { rig.upload(&base.values) } else { rig.scratch(grid, 1) };
            let buffers = splat::Buffers { base: &base.buffer, scene: &ring, blobs: &blobs, dots, sum: &sum };
            rig.run(splat::Splat { grid, listed, sign, on_base }, buffers);
            let (first, count) = match listed {
                splat::LIVE | splat::REFITTED => (scene.first, 70),
                splat::BORN => (31, 9),
                count => (0, count),
            };
            let drawn = Scene { first, count, ..scene };
            rig.expect(grid, &sum, 1e-4, |_, x, y| {
                let heat = |blob: &Blob| blob.peak * ((-0.5 * distance(blob, x, y)).exp() - (-8f32).exp()).max(0.0);
                let change = |slot: usize| match listed == splat::REFITTED && all[slot].peak > 0.0 {
                    true => heat(&all[slot]) - heat(&predicted(slot)),
                    false => heat(&all[slot]),
                };
                on_base as f32 * base.at(0, x, y) + sign * drawn.slots().map(change).sum::<f32>()
            });
        }
    });
}
