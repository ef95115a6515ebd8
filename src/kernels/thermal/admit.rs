//! New dots.

use super::dots::*;
use crate::kernels::prelude::*;

shader!("thermal/admit");

impl Kernel for Admit {
    fn threads(&self) -> [u32; 3] {
        [GROUP, 1, 1]
    }

    fn traffic(&self) -> usize {
        16 * self.tiles as usize
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::SEARCH
    }

    fn run(&self, slices: Slices) {
        let (mut now, tiles) = (slices.scene[0], &slices.tiles[..self.tiles as usize]);
        let levels = tiles.iter().map(|tile| tile[3] / TILE_NOISE).filter(|&level| level > 0.1 * LEAST_NOISE);
        let sums: Vec2 = levels.chain([0.0]).map(|level| vec2(level.max(LEAST_NOISE).ln(), 1.0)).sum();
        now.noise = (sums.x / sums.y).exp();
        now.level = (0..self.tiles).map(|k| slices.residual[self.sample(k)]).sum::<f32>() / self.tiles as f32;
        let found = tiles.iter().filter_map(|&tile| self.dot_in(tile, &now, &slices));
        let found: Vec<_> = found.take(MOST_NEW as usize).collect();
        for own in found {
            let slot = now.slot(now.count);
            (slices.blobs[slot], slices.dots[slot]) = (own.expected, own);
            now.born += 1;
            match now.count {
                DOT_SLOTS => now.first = now.slot(1) as u32,
                _ => now.count += 1,
            }
        }
        slices.scene[0] = now;
    }
}

impl Admit {
    fn sample(&self, k: u32) -> usize {
        let Grid { width, height, stride, .. } = self.grid;
        (k * height / self.tiles * stride + k * SCATTER % width) as usize
    }

    fn dot_in(&self, [height, x, y, _]: [f32; 4], now: &Scene, slices: &Slices) -> Option<Dot> {
        if height <= AIMED_THRESHOLD * RESPONSE_NOISE * now.noise {
            return None;
        }
        let index = |grid: &Grid, at: Vec2| {
            mirror(at.y as isize, grid.height) * grid.stride as usize + mirror(at.x as isize, grid.width)
        };
        let near = |dx: f32, dy: f32| slices.response[index(&self.half, vec2(x + dx, y + dy))];
        let (before, after) = (vec2(near(-1.0, 0.0), near(0.0, -1.0)), vec2(near(1.0, 0.0), near(0.0, 1.0)));
        let bend = (2.0 * height - before - after).max(Vec2::splat(1e-3 * height));
        let twist = 0.25 * (near(1.0, 1.0) + near(-1.0, -1.0) - near(1.0, -1.0) - near(-1.0, 1.0));
        let (trace, shift) = (bend.element_sum(), 0.5 * (after - before) / bend);
        let (pixel, place) = (2.0 * vec2(x, y), 2.0 * (vec2(x, y) + shift) + 0.5);
        if bend.element_product() - twist * twist <= ROUND * trace * trace || self.grid.margin(place) < BORDER {
            return None;
        }

        let around =
            (0..9).map(|k| index(&self.grid, pixel + MISFIT_REACH * (vec2((k % 3) as f32, (k / 3) as f32) - 1.0)));
        let model = around.fold(0.0, |most: f32, i| most.max(slices.frame[i] - slices.residual[i]));
        let deviations = (height - MISFIT * model) / (RESPONSE_NOISE * now.noise);
        if deviations <= AIMED_THRESHOLD {
            return None;
        }
        let motion = now.motion_at(&self.grid, place);
        let is_near = |aim: &Blob| {
            let misses = [0.0, 0.5, 1.0].map(|back| aim.place.distance_squared(place - back * self.gap * motion));
            Vec3::from(misses).min_element() < AIM_REACH * AIM_REACH * aim.size()
        };
        let aimed = self.aimed != UNLOGGED && slices.aims[..self.aimed as usize].iter().any(is_near);
        let is_new = || {
            let known = now.slots().rev().filter(|&slot| slices.blobs[slot].peak > 0.0);
            let mut young = known.take_while(|&slot| slices.dots[slot].looks < 2.0).map(|slot| &slices.blobs[slot]);
            young.all(|blob| blob.place.distance_squared(place) > blob.size() + TRAIL * motion.length_squared())
        };
        ((aimed || deviations > THRESHOLD) && is_new()).then(|| {
            let height = height + 0.5 * bend.dot(shift * shift);
            let size = (8.0 * height / trace - 2.5).clamp(1.0, 30.0);
            let expected = Blob::round(place, size, height / response_to(size));
            let standing = if aimed || self.aimed == UNLOGGED { TRACKED } else { STRANGER };
            Dot { expected, place_doubt: 100.0, standing, ..Dot::default() }
        })
    }
}
