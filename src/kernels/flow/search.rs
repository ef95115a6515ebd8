//! The patch search of dense flow.

use fearless_simd::f32x8;

use crate::kernels::prelude::*;

shader!("flow/search");

impl Kernel for Search {
    fn threads(&self) -> [u32; 3] {
        self.tiles.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(2) + self.guesses.bytes(2) + self.tiles.bytes(2)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::SEARCH
    }

    fn run(&self, Slices { first, second, guess, found }: Slices) {
        let (first, second, tiles) = (self.grid.plane(first, 0), self.grid.plane(second, 0), &self.tiles);
        each_row!(tiles.planes_mut(found, 2), tiles.stride, |simd, y, out| {
            let mut motion = [0.0; 2];
            let [along, down] = &mut out[..] else { unreachable!("a flow has two planes") };
            for (x, (along, down)) in along.iter_mut().zip(&mut **down).enumerate() {
                if x < tiles.width as usize {
                    let patch = Patch::new(simd, &first, [4 * x as isize - 2, 4 * y as isize - 2], self.damping);
                    motion = self.search(&patch, &second, guess, [x, y]);
                }
                [*along, *down] = motion;
            }
        });
    }
}

impl Search {
    #[inline(always)]
    fn search<S: Simd>(&self, patch: &Patch<S>, second: &Plane, guess: &[f32], tile: [usize; 2]) -> [f32; 2] {
        let (mut motion, mut best) = ([0.0; 2], [1e30; 3]);
        let [x, y] = tile.map(|index| (index * self.guess_step as usize) as isize);
        let (spread, guesses) = (self.spread as isize, &self.guesses);
        let places = [[x, y], [x - spread, y], [x + spread, y], [x, y - spread], [x, y + spread]];
        for (index, [x, y]) in places.into_iter().enumerate() {
            let at = mirror(y, guesses.height) * guesses.stride as usize + mirror(x, guesses.width);
            let scaled = [guess[at] * self.guess_scale, guess[guesses.len() + at] * self.guess_scale];
            let trial = if self.guess_scale == 0.0 { [0.0; 2] } else { scaled };
            if index > 0 && (trial[0] - motion[0]).abs().max((trial[1] - motion[1]).abs()) < SAME_GUESS {
                continue;
            }
            let fit = patch.compare(second, trial);
            if fit[0] < best[0] {
                (motion, best) = (trial, fit);
            }
        }
        let [xx, xy, yy] = patch.hessian;
        let determinant = xx * yy - xy * xy;
        for _ in 0..self.steps {
            let change = [(yy * best[1] - xy * best[2]) / determinant, (xx * best[2] - xy * best[1]) / determinant];
            let trial = array!(|axis < 2| motion[axis] - change[axis].clamp(-1.0, 1.0));
            let fit = patch.compare(second, trial);
            if fit[0] < best[0] {
                (motion, best) = (trial, fit);
            } else {
                break;
            }
        }
        motion
    }
}

/// 8x8 pixels, two rows to a vector.
type Block<S> = [Floats<S>; 4];

#[inline(always)]
fn block<S: Simd>(simd: S, plane: &Plane, x: isize, y: isize) -> Block<S> {
    let Grid { width, height, stride, .. } = plane.grid;
    let rows = if x >= 0 && y >= 0 && x + 8 <= width as isize && y + 8 <= height as isize {
        let near = &plane.data[(y * stride as isize + x) as usize..][..7 * stride as usize + 8];
        array!(|row < 8| f32x8::from_slice(simd, &near[row * stride as usize..][..8]))
    } else {
        let rows = block_at_edge(plane, x, y);
        array!(|row < 8| f32x8::load_array(simd, rows[row]))
    };
    array!(|pair < 4| rows[2 * pair].combine(rows[2 * pair + 1]))
}

#[cold]
fn block_at_edge(plane: &Plane, x: isize, y: isize) -> [[f32; 8]; 8] {
    let Grid { width, height, stride, .. } = plane.grid;
    let columns: [usize; 8] = std::array::from_fn(|column| mirror(x + column as isize, width));
    std::array::from_fn(|row| {
        let row = &plane.data[mirror(y + row as isize, height) * stride as usize..];
        columns.map(|column| row[column])
    })
}

#[inline(always)]
fn dot<S: Simd>(a: &Block<S>, b: &Block<S>) -> f32 {
    (a[0].mul_add(b[0], a[1] * b[1]) + a[2].mul_add(b[2], a[3] * b[3])).reduce_sum()
}

#[inline(always)]
fn sum<S: Simd>(block: &Block<S>) -> f32 {
    (block[0] + block[1] + (block[2] + block[3])).reduce_sum()
}

struct Patch<S: Simd> {
    origin: [isize; 2],
    pixels: Block<S>,
    /// Less their mean.
    slopes: [Block<S>; 2],
    hessian: [f32; 3],
}

impl<S: Simd> Patch<S> {
    #[inline(always)]
    fn new(simd: S, image: &Plane, [x, y]: [isize; 2], damping: f32) -> Self {
        let slopes = array!(|axis < 2| {
            let (dx, dy) = (1 - axis as isize, axis as isize);
            let (before, after) = (block(simd, image, x - dx, y - dy), block(simd, image, x + dx, y + dy));
            let slope = array!(|k < 4| (after[k] - before[k]) * 0.5);
            let mean = sum(&slope) / 64.0;
            array!(|k < 4| slope[k] - mean)
        });
        let [dx, dy] = &slopes;
        let hessian = [dot(dx, dx) + damping, dot(dx, dy), dot(dy, dy) + damping];
        Self { origin: [x, y], pixels: block(simd, image, x, y), slopes, hessian }
    }

    #[inline(always)]
    fn compare(&self, second: &Plane, motion: [f32; 2]) -> [f32; 3] {
        let simd = self.pixels[0].simd;
        let whole = [motion[0].floor(), motion[1].floor()];
        let [x, y] = array!(|axis < 2| self.origin[axis] + whole[axis] as i32 as isize);
        let [along, down] = array!(|axis < 2| simd.float(motion[axis] - whole[axis]));
        let [above, below] = array!(|dy < 2| {
            let (left, right) = (block(simd, second, x, y + dy as isize), block(simd, second, x + 1, y + dy as isize));
            array!(|k < 4| mix(left[k], right[k], along))
        });
        let residual = array!(|k < 4| mix(above[k], below[k], down) - self.pixels[k]);
        [
            dot(&residual, &residual) - sum(&residual).powi(2) / 64.0,
            dot(&residual, &self.slopes[0]),
            dot(&residual, &self.slopes[1]),
        ]
    }
}
