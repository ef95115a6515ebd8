//! The inputs of `net`.

use crate::kernels::fusion::tile::unpack;
use crate::kernels::prelude::*;
use crate::kernels::sample::{Cell, is_inside, moved};

shader!("net/describe");

type Colour<S> = [Floats<S>; 3];

/// For a vector of pixels: three windows of three colours, how often each colour was seen, two sizes, and the trend.
type Sums = [Aligned; 15];

impl Kernel for Describe {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(self.count + FEATURES + 5)
    }

    fn tolerance(&self) -> Tolerance {
        // Rounding moves a point, and at the edge it may move out.
        Tolerance { lanes: Lanes::F32, relative: 2e-3 }
    }

    fn run(&self, Slices { keyframes, motions, surprises, features, bases }: Slices) {
        let Self { grid, cells, .. } = self;
        let keyframe = self.keyframe_ring.plane(bytemuck::cast_slice(keyframes), grid, 0);
        let (motions, vectors) = (self.motion_ring.slot(motions, 0), grid.stride as usize / LANES);
        let planes = grid.planes_mut(features, FEATURES).chain(grid.planes_mut(bases, 4));
        each_row!(planes, grid.stride, let sums = vec![Sums::default(); vectors], let tiles = vec![[Aligned::default(); 6]; vectors], |simd, y, out| {
            for (x, tiles) in grid.vectors().zip(&mut tiles) {
                let (lanes, start) = ((simd.columns(x) >> 2).min(cells.width as i32 - 1), (x / 4).min(cells.width as usize - 1) & !15);
                *tiles = array!(|plane < 6| Aligned(permute(cells.plane(motions, plane).stored(simd, start, y / 4), lanes).to_array()));
            }
            sums.fill(Sums::default());
            // A plane at a time, as the cache can't follow thirty rows at once.
            for k in 0..self.count as usize {
                let (time, plane) = ((self.opening + 2 * k as i32) as f32, self.ring.plane(surprises, grid, k));
                for ((x, sums), tiles) in grid.vectors().zip(&mut sums).zip(&tiles) {
                    let motion = array!(|k < 4| Floats::load_array(simd, tiles[k].0));
                    let shift = array!(|axis < 2| motion[axis].mul_add(2.0 * time, motion[2 + axis] * (2.0 * time.abs())));
                    self.add(&plane, moved(simd, x, y, shift), time, sums);
                }
            }
            for ((x, sums), tiles) in grid.vectors().zip(&sums).zip(&tiles) {
                let sums = array!(|k < 15| Floats::load_array(simd, sums[k].0));
                let found = self.features(&keyframe, x, y, sums, array!(|k < 6| Floats::load_array(simd, tiles[k].0)));
                for (out, value) in out.iter_mut().zip(found) {
                    store(out, x, value);
                }
            }
        });
    }
}

impl Describe {
    #[inline(always)]
    fn by_colours<S: Simd>(&self, [a, b, c, d]: [Floats<S>; 4], [odd_x, odd_y]: [Mask<S>; 2]) -> Colour<S> {
        let all = a + b + c + d;
        if self.channels == 1 {
            return [all; 3];
        }
        let red = odd_y.select(odd_x.select(d, c), odd_x.select(b, a));
        let blue = odd_y.select(odd_x.select(a, b), odd_x.select(c, d));
        [red * 4.0, (all - red - blue) * 2.0, blue * 4.0]
    }

    #[inline(always)]
    fn add<S: Simd>(&self, plane: &Plane, point: [Floats<S>; 2], time: f32, sums: &mut Sums) {
        let (simd, cell, inside) = (point[0].simd, Cell::at(&self.grid, point), is_inside(&self.grid, point));
        let ([right, down], present) = (cell.fraction, inside.select(simd.float(1.0), simd.float(0.0)));
        let (left, rows) = (-right + 1.0, [present - present * down, present * down]);
        let (weights, pixels) = (array!(|k < 4| [left, right][k % 2] * rows[k / 2]), cell.pixels(plane, inside));
        let values = array!(|k < 4| weights[k] * pixels[k]);
        let odd = array!(|axis < 2| (cell.corner[axis] & 1).simd_ne((self.red >> axis & 1) as i32) & inside);
        let (found, all) = (self.by_colours(values, odd), values[0] + values[1] + values[2] + values[3]);
        let tapers = array!(|k < 3| {
            let reach = [SHORT, MEDIUM, LONG][k];
            (1.0 - time * time / (reach * reach)).max(0.0) * 1.5 / reach
        });
        macro_rules! add {
            ($index:expr, $value:expr, $weight:expr) => {
                sums[$index].0 = $value.mul_add($weight, Floats::load_array(simd, sums[$index].0)).to_array()
            };
        }
        unrolled!(colour in [0 1 2] { add!(6 + colour, found[colour], tapers[2]) });
        if tapers[1] > 0.0 {
            let seen = self.by_colours(weights, odd);
            unrolled!(colour in [0 1 2] {
                add!(colour, found[colour], tapers[0]);
                add!(3 + colour, found[colour], tapers[1]);
                add!(9 + colour, seen[colour], tapers[1]);
            });
            add!(12 + usize::from(time >= 0.0), all.abs(), tapers[1]);
            add!(14, all, tapers[1] * time / MEDIUM);
        }
    }

    /// The features, and then the bases.
    #[inline(always)]
    fn features<S: Simd>(
        &self,
        keyframe: &Plane,
        x: usize,
        y: usize,
        sums: [Floats<S>; 15],
        [vx, vy, _, _, noise, unrest]: [Floats<S>; 6],
    ) -> [Floats<S>; FEATURES as usize + 4] {
        let (simd, zero) = (vx.simd, vx.simd.float(0.0));
        let (mut colour, mut around) = ([zero; 3], [zero; 3]);
        for k in 0..9 {
            let word = keyframe.row(y, k / 3 - 1).at(simd, x, k % 3 - 1).bitcast();
            let own = if self.channels == 1 { [unpack::<S, 1>(word)[0]; 3] } else { unpack::<S, 3>(word) };
            around = array!(|c < 3| own[c].mul_add(1.0 / 9.0, around[c]));
            colour = if k == 4 { own } else { colour };
        }
        let root = (((around[0] + around[1] + around[2]) * (1.0 / 3.0)).max(0.0) + DARK).sqrt();
        let gain = simd.float(SURPRISE_GAIN) / root;
        array!(|k < 28| match k {
            0..3 => (colour[k] - around[k]) * gain * (DETAIL_GAIN / SURPRISE_GAIN),
            3..6 => (colour[k - 3].max(0.0) + DARK).sqrt().mul_add(3.0, -1.5),
            6..9 => gain * sums[k - 6] * 0.5,
            9..15 | 18 | 19 => gain * sums[k - 6],
            15..18 => sums[k - 6] - 1.0,
            20 => gain * sums[14] * 2.0,
            21 => (vx.mul_add(vx, vy * vy).sqrt() * 4.0).min(4.0),
            22 => gain * noise.max(0.0).sqrt(),
            23 => unrest,
            24..27 => colour[k - 24],
            _ => root,
        })
    }
}
