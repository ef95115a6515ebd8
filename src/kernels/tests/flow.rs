use super::*;
use crate::kernels::flow::{densify, enlarge, linearise, relax, search, warp};

/// A smooth texture with no flat direction.
pub fn texture(x: f32, y: f32) -> f32 {
    0.5 + 0.15 * (0.5 * x + 0.2 * y).sin() + 0.15 * (0.45 * y - 0.15 * x).sin() + 0.1 * (0.21 * x + 0.13 * y).cos()
}

#[test]
fn search_finds_a_shift_from_one_good_guess_despite_a_change_in_brightness() {
    at_each_size(|rig, grid| {
        let (tiles, motion) = (grid.shrunk(4), [3.4, -2.7]);
        let first = rig.planes(grid, 1, |_, _, x, y| texture(x as f32, y as f32));
        let second = rig.planes(grid, 1, |_, _, x, y| 0.1 + texture(x as f32 - motion[0], y as f32 - motion[1]));
        let guess = rig.planes(tiles, 2, |_, axis, x, _| if x % 2 == 0 { (motion[axis] + 0.4) / 2.0 } else { 0.0 });
        let found = rig.scratch(tiles, 2);
        let search = search::Search {
            grid,
            tiles,
            guesses: tiles,
            guess_step: 1,
            spread: 1,
            guess_scale: 2.0,
            steps: 6,
            damping: 1e-4,
        };
        rig.run(
            search,
            search::Buffers { first: &first.buffer, second: &second.buffer, guess: &guess.buffer, found: &found },
        );
        let found = rig.download(tiles, &found);
        for (x, y) in
            pixels(tiles).filter(|&(x, y)| x > 0 && y > 1 && x + 3 < tiles.width as i32 && y + 2 < tiles.height as i32)
        {
            assert!((found.at(0, x, y) - motion[0]).hypot(found.at(1, x, y) - motion[1]) < 0.15, "patch ({x}, {y})");
        }
    });
}

#[test]
fn warp_samples_along_the_flow() {
    at_each_size(|rig, grid| {
        let (second, flow, warped) =
            (rig.noise(grid, 1, 0.0..1.0), rig.noise(grid, 2, -20.0..20.0), rig.scratch(grid, 1));
        rig.run(warp::Warp { grid }, warp::Buffers { second: &second.buffer, flow: &flow.buffer, warped: &warped });
        rig.expect(grid, &warped, 1e-5, |_, x, y| {
            second.sample(0, x as f32 + flow.at(0, x, y), y as f32 + flow.at(1, x, y))
        });
    });
}

#[test]
fn densify_weighs_each_covering_patch_by_its_fit() {
    at_each_size(|rig, grid| {
        let (tiles, noise) = (grid.shrunk(4), 0.05);
        let (first, second, found) =
            (rig.noise(grid, 1, 0.0..1.0), rig.noise(grid, 1, 0.0..1.0), rig.noise(tiles, 2, -3.0..3.0));
        let flow = rig.scratch(grid, 2);
        let buffers =
            densify::Buffers { first: &first.buffer, second: &second.buffer, found: &found.buffer, flow: &flow };
        rig.run(densify::Densify { grid, tiles, noise }, buffers);
        rig.expect(grid, &flow, 1e-3, |axis, x, y| {
            let covers = |tile: i32, pixel: i32| (4 * tile - 2..4 * tile + 6).contains(&pixel);
            let patches = around(1).map(|(i, j)| (x / 4 + i, y / 4 + j)).filter(|&(i, j)| covers(i, x) && covers(j, y));
            let weight = |(i, j)| {
                let there = second.sample(0, x as f32 + found.at(0, i, j), y as f32 + found.at(1, i, j));
                1.0 / (there - first.at(0, x, y)).abs().max(noise)
            };
            patches.clone().map(|(i, j)| weight((i, j)) * found.at(axis, i, j)).sum::<f32>()
                / patches.map(weight).sum::<f32>()
        });
    });
}

#[test]
fn linearise_gives_equations_that_the_remaining_motion_solves() {
    at_each_size(|rig, grid| {
        let (so_far, remaining) = ([0.25, -0.25], [0.1, 0.05]);
        let first = rig.planes(grid, 1, |_, _, x, y| texture(x as f32, y as f32));
        let warped = rig.planes(grid, 1, |_, _, x, y| texture(x as f32 - remaining[0], y as f32 - remaining[1]));
        let (flow, system) = (rig.planes(grid, 2, |_, axis, _, _| so_far[axis]), rig.scratch(grid, 6));
        let buffers =
            linearise::Buffers { first: &first.buffer, warped: &warped.buffer, flow: &flow.buffer, system: &system };
        rig.run(linearise::Linearise { grid, noise: 0.01, smoothness: 2.0 }, buffers);
        let system = rig.download(grid, &system);
        for (x, y) in
            pixels(grid).filter(|&(x, y)| x > 0 && y > 0 && x + 1 < grid.width as i32 && y + 1 < grid.height as i32)
        {
            let [xx, xy, yy, bx, by, stiffness] = std::array::from_fn(|k| system.at(k, x, y));
            let [u, v] = [so_far[0] + remaining[0], so_far[1] + remaining[1]];
            assert!((xx * u + xy * v - bx).hypot(xy * u + yy * v - by) < 0.01 * (xx + yy), "({x}, {y})");
            assert!((stiffness - 2.0 / linearise::FLOW_FLOOR.sqrt()).abs() < 1e-3);
        }
    });
}

#[test]
fn relax_solves_each_pixel_with_its_neighbours_held() {
    at_each_size(|rig, grid| {
        let system =
            rig.planes(grid, 6, |random, k, _, _| random.random_range(0.1..1f32) + f32::from(k == 0 || k == 2));
        let (flow, earlier, next) =
            (rig.noise(grid, 2, -3.0..3.0), rig.noise(grid, 2, -3.0..3.0), rig.scratch(grid, 2));
        for (momentum, next) in [(0.0, &next), (0.5, &earlier.buffer)] {
            rig.run(
                relax::Relax { grid, rows: [0, grid.height], momentum },
                relax::Buffers { system: &system.buffer, flow: &flow.buffer, next },
            );
        }
        let next = rig.download(grid, &next);
        rig.expect(grid, &earlier.buffer, 1e-5, |axis, x, y| 1.5 * next.at(axis, x, y) - 0.5 * earlier.at(axis, x, y));
        for ((x, y), axis) in pixels(grid).flat_map(|pixel| [(pixel, 0), (pixel, 1)]) {
            let data = system.at(axis, x, y) * next.at(0, x, y) + system.at(axis + 1, x, y) * next.at(1, x, y);
            let pull =
                |(i, j)| system.at(5, x, y).min(system.at(5, i, j)) * (next.at(axis, x, y) - flow.at(axis, i, j));
            let smoothness: f32 = [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)].map(pull).iter().sum();
            assert!((data + smoothness - system.at(3 + axis, x, y)).abs() < 1e-4);
        }
    });
}

#[test]
fn enlarge_adds_a_share_of_the_flow_in_full_size_pixels() {
    at_each_size(|rig, grid| {
        let source = grid.shrunk(2);
        let (small, flow) = (rig.noise(source, 2, -3.0..3.0), rig.scratch(grid, 2));
        for (share, fresh) in [(1.0, 1), (0.5, 0)] {
            rig.run(
                enlarge::Enlarge { grid, source, factor: 2.0, share, fresh },
                enlarge::Buffers { small: &small.buffer, flow: &flow },
            );
        }
        rig.expect(grid, &flow, 1e-5, |axis, x, y| {
            3.0 * small.sample(axis, x as f32 / 2.0 - 0.25, y as f32 / 2.0 - 0.25)
        });
    });
}
