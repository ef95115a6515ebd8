//! A step of the fit of all dots.

use rayon::prelude::*;

use super::dots::*;
use crate::kernels::prelude::*;

shader!("thermal/fit");

/// Sums under a blob's profile.
struct Moments {
    /// Of the residual, times 1, times x and y, and times their products.
    zeroth: f32,
    first: Vec2,
    second: Vec3,
    model: f32,
    squares: f32,
    /// The plane's.
    slope: Vec2,
}

impl Kernel for Fit {
    fn threads(&self) -> [u32; 3] {
        group_for_each_dot(GROUP)
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(2)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::SEARCH
    }

    fn run(&self, Slices { frame, residual, scene, blobs, dots }: Slices) {
        let (now, frame, residual) = (scene[0], self.grid.plane(frame, 0), self.grid.plane(residual, 0));
        let each = (0..now.count, now.live(blobs), now.live(dots)).into_par_iter();
        each.with_max_len(DOTS_IN_A_TASK).for_each(|(k, blob, own)| {
            let is_sampled = now.slot(k).is_multiple_of(SAMPLED as usize);
            if k + self.youngest < now.count && own.looks >= FEW_LOOKS && !is_sampled {
                own.information = 0.0;
            } else if blob.peak > 0.0 {
                let sums = vectorised!(simd => moments(simd, blob, &frame, &residual));
                self.update(blob, own, &sums, now.noise);
            }
        });
    }
}

#[inline(always)]
fn moments<S: Simd>(simd: S, blob: &Blob, frame: &Plane, residual: &Plane) -> Moments {
    let (last, reach) = (frame.grid.last_pixel(), blob.reach(REACH));
    let low = (blob.place - reach).ceil().max(Vec2::ZERO).min(last);
    let high = (blob.place + reach).floor().max(low).min(last);
    let (sides, middle, zero) = (high - low + 1.0, 0.5 * (low + high), simd.float(0.0));
    let (top, end) = (low.y as usize, high.y as usize + 1);
    // Whole vectors, so that no load straddles two cache lines.
    let starts = (low.x as usize / LANES * LANES..high.x as usize + 1).step_by(LANES);
    let (across, values) = (frame.grid.stride as usize / LANES, residual.data.as_chunks::<LANES>().0);
    let wholes = &frame.data.as_chunks::<LANES>().0[..values.len()];

    let mut sums = [zero; 3];
    for x in starts.clone() {
        let (mut plain, mut tilted, mut dy) = (zero, zero, simd.float(low.y - middle.y));
        for y in top..end {
            let value = simd.floats(&values[y * across + x / LANES], 0);
            prefetch(wholes, y * across + x / LANES);
            (plain, tilted, dy) = (plain + value, value.mul_add(dy, tilted), dy + 1.0);
        }
        let dx = simd.columns(x).to_float::<Floats<S>>() - middle.x;
        let (inside, found) = (dx.abs().simd_lt(0.5 * sides.x), [plain, plain * dx, tilted]);
        sums = array!(|k < 3| sums[k] + inside.select(found[k], zero));
    }
    let level = sums[0].reduce_sum() / sides.element_product();
    let norms = sides.element_product() * (sides * sides - 1.0).max(Vec2::ONE) / 12.0;
    let slope = vec2(sums[1].reduce_sum(), sums[2].reduce_sum()) / norms;

    let (precision, mut sums) = (blob.precision(), [zero; 8]);
    let factor = (-precision.y).exp();
    for x in starts {
        let columns = simd.columns(x).to_float::<Floats<S>>();
        let (dx, mut dy) = (columns - blob.place.x, simd.float(low.y - blob.place.y));
        let under = (columns - middle.x).mul_add(slope.x, level + slope.y * (blob.place.y - middle.y));
        let [mut plain, mut once, mut twice, mut model, mut squares] = [zero; 5];
        for first in (top..end).step_by(PROFILE_ROWS) {
            let mut profile = Profile::new(precision, factor, dx, first as f32 - blob.place.y);
            for y in first..end.min(first + PROFILE_ROWS) {
                let (weight, at) = (profile.next_row(), y * across + x / LANES);
                let value = simd.floats(&values[at], 0);
                let left = value - dy.mul_add(slope.y, under);
                let (weighted, by_y) = (weight * left, weight * left * dy);
                (plain, once, twice) = (plain + weighted, once + by_y, by_y.mul_add(dy, twice));
                (model, squares) =
                    (weight.mul_add(simd.floats(&wholes[at], 0) - value, model), weighted.mul_add(left, squares));
                dy += 1.0;
            }
        }
        let inside = (columns - middle.x).abs().simd_lt(0.5 * sides.x);
        let found = [plain, plain * dx, once, plain * dx * dx, twice, once * dx, model, squares];
        sums = array!(|k < 8| sums[k] + inside.select(found[k], zero));
    }
    let [zeroth, x, y, xx, yy, xy, model, squares] = sum_each(sums);
    Moments { zeroth, first: vec2(x, y), second: vec3(xx, yy, xy), model, squares, slope }
}

fn step(seen: Vec3, seen_doubt: f32, expected: Vec3, expected_doubt: f32, share: f32) -> Vec3 {
    let surprise = (seen.distance_squared(expected) - 9.0 * (seen_doubt + expected_doubt)).max(0.0);
    let prior = seen_doubt / (expected_doubt + surprise);
    (seen + prior * expected) / (1.0 / share + prior)
}

impl Blob {
    fn shape(&self) -> Vec3 {
        self.variance.extend(self.covariance)
    }

    fn with_shape(place: Vec2, shape: Vec3, peak: f32, old_size: f32) -> Self {
        let size = (0.5 * (shape.x + shape.y)).max((0.5 * old_size).max(0.3)).min(2.0 * old_size);
        let stretch = vec2(0.5 * (shape.x - shape.y), shape.z).clamp_length_max(LONGEST * size);
        Self { place, variance: size + vec2(stretch.x, -stretch.x), covariance: stretch.y, peak }
    }
}

impl Fit {
    fn update(&self, blob: &mut Blob, own: &mut Dot, sums: &Moments, noise: f32) {
        let (area, size, weights, shape) = (blob.area(), blob.size(), blob.precision(), blob.shape());
        let heat = blob.peak * area;
        own.contrast = blob.peak * area.sqrt() / noise;
        own.share = heat / sums.model.max(heat);

        let total = (heat + sums.zeroth).max(0.25 * heat);
        let mut mean = sums.first / total;
        mean /= (1.5 * weights.dot(products(mean)).sqrt()).max(1.0);
        let moved = weights.dot(products(mean));
        let reshape = 4.0 * ((0.5 * heat * shape + sums.second) / total - products(mean) - 0.5 * shape);
        let reshape = reshape.clamp_length_max(size);
        let growth = weights.dot(reshape);
        own.offset = 2.0 * mean / SHIFT_LEFT;
        own.gain = total / heat * moved.exp();
        let brighten = own.gain / (1.0 + 0.25 * growth.clamp(-2.0, 2.0)) - 1.0;
        let reshape = reshape + 0.5 * shape * (0.6 * growth + 1.5 * (brighten / (1.0 + brighten)).max(-0.3));

        let changes = brighten * brighten + 2.0 * moved + 0.125 * reshape.length_squared() / (size * size);
        let settled = own.looks >= 2.0;
        let trusted = if settled { own.share.powi(8) } else { 1.0 };
        let explained = trusted * 0.4 * blob.peak * blob.peak * changes;
        let unexplained = (sums.squares / (2.0 * area) - explained - 1.5 * noise * noise).max(0.0);
        let clutter = unexplained + SLOPE_MISLEADS * size * sums.slope.length_squared();
        let doubt = (noise * noise / area + clutter) / (blob.peak * blob.peak)
            + (OVERLAP_MISLEADS * (1.0 / own.share - 1.0)).powi(2);
        own.clarity = 1.0 / doubt;
        let place_doubt = 2.0 * size * doubt / SHIFT_LEFT;
        let tolerance = if self.stage == SENSE { SENSE_TOLERANCE } else { WARY_TOLERANCE };
        let disturbed = self.stage != FULL && settled && (own.gain - 1.0).abs() > tolerance + 3.0 / own.contrast;
        let usable = !disturbed && self.grid.margin(blob.place) > -size.sqrt();
        own.information = if usable { own.share / place_doubt } else { 0.0 };

        if usable && self.stage != SENSE {
            let change = if settled { CHANGE * self.gap.sqrt() + YOUNG_CHANGE * self.gap / own.age } else { 2.0 };
            let share = if settled { own.share } else { own.share.sqrt() };
            let (expected, change) = (own.expected, change * change);
            let towards = (expected.place - blob.place).extend(0.0);
            let shift = step(own.offset.extend(0.0), place_doubt, towards, own.place_doubt, share).xy();
            let towards = Vec3::X * (expected.peak / blob.peak - 1.0);
            let warmer = step(Vec3::X * brighten, 2.0 * doubt, towards, change, share).x;
            let wider = step(reshape / size, 16.0 * doubt, (expected.shape() - shape) / size, change, share);
            own.offset -= shift;
            let peak = blob.peak * (1.0 + warmer).clamp(0.2, 8.0);
            *blob = Blob::with_shape(blob.place + shift, shape + size * wider, peak, size);
        }
    }
}
