use glam::vec2;

use super::spike::random_words;
use super::*;
use crate::kernels::nn::{convolve, gather, scatter, unpack};
use crate::kernels::spike::correct::correction;
use crate::kernels::thermal::present;

fn numbers(rig: &mut Rig, count: u32) -> Vec<f32> {
    (0..count).map(|_| rig.random.random_range(-1.0..1.0)).collect()
}

/// Each index of a tensor, in the order in which it is stored.
fn indices<const N: usize>(shape: [u32; N]) -> impl Iterator<Item = [u32; N]> {
    (0..shape.iter().product()).map(move |flat: u32| {
        std::array::from_fn(|axis| flat / shape[axis + 1..].iter().product::<u32>() % shape[axis])
    })
}

fn element(values: &[f32], shape: [u32; 4], index: [u32; 4]) -> f32 {
    values[shape.iter().zip(index).fold(0, |flat, (length, at)| flat * length + at) as usize]
}

#[track_caller]
fn expect_tensor(rig: &mut Rig, buffer: &Buffer<f32>, shape: [u32; 4], definition: impl Fn([u32; 4]) -> f32) {
    for (found, index) in rig.recorder.download(buffer).unwrap().into_iter().zip(indices(shape)) {
        assert!((found - definition(index)).abs() < 1e-4, "{index:?} of {shape:?}: {found}, not {}", definition(index));
    }
}

#[test]
fn convolve_sums_its_taps_then_adds_the_bias_and_the_skip() {
    at_each_size(|rig, grid| {
        // The kernel's frames, side and steps, the channels in and out, whether it enlarges, and the skip's margin.
        for ([frames, side, frame_step, step], depth, channels, enlarge, margin) in [
            ([1, 3, 1, 1], 5, 32, 0, None),
            ([3, 2, 2, 2], 1, 48, 0, Some(0)),
            ([1, 1, 1, 1], 18, 64, 1, Some(3)),
            ([2, 3, 1, 1], 3, 16, 0, Some(1)),
        ] {
            let output = [2, grid.height.min(9), grid.width.min(33), channels];
            let input = [frame_step + frames, (output[1] - 1) * step + side, (output[2] - 1) * step + side, depth];
            let (scale, terms) = (1 + enlarge, frames * side * side * depth);
            let result = [2, scale * output[1], scale * output[2], channels / (scale * scale)];
            let around = [2, result[1] + 2 * margin.unwrap_or(0), result[2] + 2 * margin.unwrap_or(0), result[3]];
            let [source, weights, skipped] =
                [input.iter().product(), 16 + (terms + 1) * channels, around.iter().product()]
                    .map(|count| numbers(rig, count));
            let sums = rig.engine.buffer::<f32>(result.iter().product::<u32>() as usize).unwrap();
            let skip = margin.map_or([0; 2], |_| [around[1], around[2]]);
            let kernel = convolve::Convolve {
                input,
                output,
                taps: [frames, side, frame_step, step],
                skip,
                start: 16,
                slope: 0.1,
                enlarge,
            };
            let [a, b, c] = [&source, &weights, &skipped].map(|values| rig.upload(values));
            rig.run(
                kernel,
                convolve::Buffers { source: &a, weights: &b.cast(), skipped: &c.cast(), sums: &sums.cast() },
            );
            expect_tensor(rig, &sums, result, |[t, y, x, c]| {
                let weight =
                    |row: u32| weights[(16 + row * channels + (y % scale * 2 + x % scale) * result[3] + c) as usize];
                let taps = indices([frames, side, side, depth]).zip(0..).map(|([dt, dy, dx, k], row)| {
                    weight(row)
                        * element(
                            &source,
                            input,
                            [t * frame_step + dt, y / scale * step + dy, x / scale * step + dx, k],
                        )
                });
                let skip = margin.map_or(0.0, |margin| element(&skipped, around, [t, y + margin, x + margin, c]));
                let sum = taps.sum::<f32>() + weight(terms) + skip;
                if sum < 0.0 { 0.1 * sum } else { sum }
            });
        }
    });
}

#[test]
fn gather_and_unpack_mirror_a_tile() {
    at_each_size(|rig, grid| {
        let (origin, size) = ([-11, -2], [grid.width + 13, grid.height + 5]);
        let at = |x: u32, y: u32| (origin[0] + x as i32, origin[1] + y as i32);
        let (planes, tile) =
            (rig.noise(grid, 6, -1.0..1.0), rig.engine.buffer((6 * size[0] * size[1]) as usize).unwrap());
        let kernel = gather::Gather { grid, origin, size, frames: 2, channels: 3 };
        rig.run(kernel, gather::Buffers { planes: &planes.buffer, tile: &tile });
        expect_tensor(rig, &tile, [2, size[1], size[0], 3], |[t, y, x, c]| {
            planes.at((3 * t + c) as usize, at(x, y).0, at(x, y).1)
        });

        let (words, corrections) = (random_words(rig, grid), rig.upload(&vec![correction(0.5, 0.2); grid.len()]));
        for (first, end, calibrated, frames) in
            [(-2, 160, 0, [2, 1, 0, 1, 2, 3]), (62, 66, 1, [62, 63, 64, 65, 64, 63])]
        {
            let (ring, rows) = (rig.ring(0, 5), [0, grid.height]);
            let kernel = unpack::Unpack { grid, ring, rows, origin, size, first, end, frames: 6, calibrated };
            rig.run(kernel, unpack::Buffers { words: &words.buffer, corrections: &corrections, tile: &tile });
            expect_tensor(rig, &tile, [6, size[1], size[0], 1], |[t, y, x, _]| {
                let frame = frames[t as usize];
                let spike = (words.at(frame / 32, at(x, y).0, at(x, y).1) >> (frame % 32) & 1) as f32;
                (if calibrated == 1 { 2.0 * (spike - 0.2) } else { spike }) - unpack::USUAL_RATE
            });
        }
    });
}

#[test]
fn scatter_spreads_cells_over_their_pixels() {
    at_each_size(|rig, grid| {
        for (cell, based) in [(1, 0), (2, 1)] {
            let (size, bases) = ([grid.stride + 2, grid.height.next_multiple_of(2) + 2], rig.noise(grid, 4, 0.0..1.0));
            let shape = [1, size[1] / cell, size[0] / cell, 16];
            let values = numbers(rig, shape.iter().product());
            let (tile, planes, limits) = (rig.upload(&values), rig.scratch(grid, 3), vec2(0.0, 1.0));
            let kernel = scatter::Scatter {
                grid,
                origin: [-1, 0],
                size,
                limits,
                cell,
                depth: 16,
                channels: 3,
                gain: 0.5,
                based,
                scaled: based,
            };
            rig.run(kernel, scatter::Buffers { tile: &tile, bases: &bases.buffer, planes: &planes });
            rig.expect(grid, &planes, 1e-5, |channel, x, y| {
                let (column, row) = (x as u32 + 1, y as u32);
                let own = 0.5
                    * element(
                        &values,
                        shape,
                        [0, row / cell, column / cell, 3 * (row % cell * 2 + column % cell) + channel as u32],
                    );
                if based == 1 { bases.at(channel, x, y) + bases.at(3, x, y) * own } else { own }.clamp(0.0, 1.0)
            });
        }
    });
}

#[test]
fn present_scales_the_frame_beside_the_heatmap() {
    at_each_size(|rig, grid| {
        let (frame, heatmap, planes) =
            (rig.noise(grid, 1, -900.0..900.0), rig.noise(grid, 1, 0.0..1.0), rig.scratch(grid, 3));
        let kernel = present::Present { grid, gain: 0.01, offset: -0.8, constant: 0.3 };
        rig.run(kernel, present::Buffers { frame: &frame.buffer, heatmap: &heatmap.buffer, planes: &planes });
        rig.expect(grid, &planes, 1e-5, |plane, x, y| {
            [(0.01 * frame.at(0, x, y) - 0.8).clamp(-4.0, 4.0), heatmap.at(0, x, y), 0.3][plane]
        });
    });
}
