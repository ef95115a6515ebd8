//! Evidence of motion.

use super::tile::{Tiles, beside, lane_places};
use crate::kernels::prelude::*;

shader!("fusion/measure");

impl Kernel for Measure {
    fn threads(&self) -> [u32; 3] {
        [self.cells.stride, self.cells.height, self.count]
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(6 * self.count) + self.guesses.bytes(4 * self.count) + self.cells.bytes(PLANES * self.count)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::SEARCH
    }

    fn run(&self, Slices { views, guess, evidence }: Slices) {
        let cells = &self.cells;
        for (key, evidence) in evidence.chunks_mut(PLANES as usize * cells.len()).take(self.count as usize).enumerate()
        {
            let (clock, guess) = (Clock::new(self, views, key as i32), &guess[key * 4 * self.guesses.len()..]);
            each_row!(cells.planes_mut(evidence, PLANES), cells.stride, |simd, y, out| {
                let mut found = [0.0; PLANES as usize];
                for x in 0..cells.stride as usize {
                    if x < cells.width as usize {
                        let (motion, patches) = self.best_guess(simd, &clock, guess, x, y);
                        found = clock.equations(motion, &patches);
                    }
                    for (out, value) in out.iter_mut().zip(found) {
                        out[x] = value;
                    }
                }
            });
        }
    }
}

type Patches<S> = [Floats<S>; 6];

impl Measure {
    #[inline(always)]
    fn best_guess<S: Simd>(&self, simd: S, clock: &Clock, guess: &[f32], x: usize, y: usize) -> ([f32; 4], Patches<S>) {
        let (guesses, spread, scale) = (&self.guesses, self.spread as isize, (1 << self.coarser) as f32);
        let guess_at = std::convert::identity(
            #[inline(always)]
            |[dx, dy]: [isize; 2]| {
                let (x, y) = ((x >> self.coarser) as isize + dx * spread, (y >> self.coarser) as isize + dy * spread);
                let at = y.clamp(0, guesses.height as isize - 1) * guesses.stride as isize
                    + x.clamp(0, guesses.width as isize - 1);
                array!(|part < 4| guess[part * guesses.len() + at as usize] * scale)
            },
        );
        let own = if spread < 0 { [0.0; 4] } else { guess_at([0, 0]) };
        let (mut motion, mut patches) = (own, clock.patches(simd, own, x, y));
        let mut least = None;
        for offset in [[-1, 0], [1, 0], [0, -1], [0, 1]].into_iter().take(if spread > 0 { 4 } else { 0 }) {
            let trial = guess_at(offset);
            if (trial[0] - motion[0]).abs() + (trial[1] - motion[1]).abs() < SAME_GUESS {
                continue;
            }
            let best = match least {
                Some(least) => least,
                None => LOYALTY * misfit(&patches),
            };
            let others = clock.patches(simd, trial, x, y);
            let cost = misfit(&others);
            least = Some(cost.min(best));
            if cost < best {
                (motion, patches) = (trial, others);
            }
        }
        (motion, patches)
    }
}

#[inline(always)]
fn mean_of<S: Simd>(patches: &Patches<S>) -> Floats<S> {
    (patches[0] + patches[1] + patches[2] + (patches[3] + patches[4] + patches[5])) * (1.0 / 6.0)
}

#[inline(always)]
fn misfit<S: Simd>(patches: &Patches<S>) -> f32 {
    let mean = mean_of(patches);
    mean_of(&array!(|k < 6| (patches[k] - mean).abs())).reduce_sum()
}

/// A keyframe's six exposures and their times. At a recording's ends, some repeat.
#[derive(Clone, Copy)]
struct Clock<'a> {
    views: [Tiles<'a>; 6],
    /// t and |t|, padded to a vector.
    times: [[f32; 8]; 2],
    /// What multiplies each exposure in the equations of v and of u.
    levers: [[f32; 6]; 2],
    /// The sum of the squares of the centred times.
    spread: f32,
    bends: f32,
}

impl<'a> Clock<'a> {
    fn new(p: &'a Measure, views: &'a [f32], key: i32) -> Self {
        let centre = p.centre + 2 * key;
        let wanted: [i32; 6] =
            std::array::from_fn(|k| if k < 3 { centre - 1 - p.steps[k] } else { centre + p.steps[k - 3] });
        let planes = wanted.map(|plane| plane.clamp(0, p.available - 1));
        let t = planes.map(|plane| (4 * (plane - centre) + 2) as f32);
        let [linear, bent] = [t, t.map(f32::abs)].map(|times| times.map(|time| time - times.iter().sum::<f32>() / 6.0));
        let [spread, bent_spread] = [linear, bent].map(|levers| levers.iter().map(|lever| lever * lever).sum::<f32>());
        // With one side cut short, a bend can't be told from a speed.
        let bends = f32::from(p.bends != 0 && planes == wanted);
        Self {
            views: planes.map(|plane| Tiles::new(views, &p.grid, &p.ring, plane as usize)),
            times: [t, t.map(f32::abs)].map(|times| std::array::from_fn(|k| times[k % 6])),
            levers: [linear, bent.map(|lever| lever * bends * spread / bent_spread.max(1.0))],
            spread,
            bends,
        }
    }

    #[inline(always)]
    fn patches<S: Simd>(&self, simd: S, motion: [f32; 4], x: usize, y: usize) -> Patches<S> {
        use fearless_simd::{f32x8, i32x8};
        let [t, distance] = array!(|k < 2| f32x8::load_array(simd, self.times[k]));
        let shift = array!(|axis < 2| t.mul_add(motion[axis], distance * motion[2 + axis]).max(-1e4).min(1e4));
        let corner =
            array!(|axis < 2| (shift[axis].floor().to_int::<i32x8<S>>() + (2 * [x, y][axis] as i32 - 1)).to_array());
        let fraction = array!(|axis < 2| (shift[axis] - shift[axis].floor()).to_array());
        array!(|k < 6| self.views[k].bilinear(simd, [corner[0][k], corner[1][k]], [fraction[0][k], fraction[1][k]]))
    }

    #[inline(always)]
    fn equations<S: Simd>(&self, motion: [f32; 4], patches: &Patches<S>) -> [f32; PLANES as usize] {
        let (mean, simd) = (mean_of(patches), patches[0].simd);
        let (mut variance, mut drift) = (simd.float(6.0 * VARIANCE_FLOOR), [simd.float(0.0); 2]);
        for (k, patch) in patches.iter().enumerate() {
            let off = *patch - mean;
            variance = off.mul_add(off, variance);
            drift = array!(|part < 2| off.mul_add(self.levers[part][k], drift[part]));
        }
        // At the patch's edges, the slope is one-sided.
        let places = lane_places(simd);
        let run = array!(|axis < 2| ((places[axis] + 1) & 2).simd_eq(0).select(simd.float(1.0), simd.float(0.5)));
        let gx = (beside::<S, 1, 0>(mean) - beside::<S, -1, 0>(mean)) * run[0];
        let gy = (beside::<S, 0, 1>(mean) - beside::<S, 0, -1>(mean)) * run[1];
        let trust = simd.float(1.0 / LANES as f32) / variance;
        let (qx, qy) = (gx * trust, gy * trust);
        let sums =
            sum_each([qx * gx, qx * gy, qy * gy, qx * drift[0], qy * drift[0], qx * drift[1], qy * drift[1], qx]);
        let [xx, xy, yy] = array!(|k < 3| sums[k] * self.spread);
        let [vx, vy, ux, uy] = [motion[0], motion[1], motion[2] * self.bends, motion[3] * self.bends];
        let better = [
            xx * vx + xy * vy - sums[3],
            xy * vx + yy * vy - sums[4],
            xx * ux + xy * uy - sums[5],
            xy * ux + yy * uy - sums[6],
        ];
        [vx, vy, ux, uy, xx, xy, yy, better[0], better[1], better[2], better[3]]
    }
}
