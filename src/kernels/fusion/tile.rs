//! 4x4 pixels as one vector, and warping them by one shift: the twin of `shared/tile.wgsl` and `packed.wgsl`.

use fearless_simd::u32x4;

use super::merge::{BLACK, CRISPNESS, MAX_SHIFT, SPAN};
use crate::kernels::prelude::*;

/// Where a packed pixel's floats lie in an `f32`, whose other bits are those of `BLACK`.
const FIELDS: [u32; 3] = [0x7ff << 15, 0x7ff << 15, 0x3ff << 16];

pub fn tolerance(channels: u32) -> Tolerance {
    Tolerance { lanes: if channels == 1 { Lanes::F32 } else { Lanes::Packed }, relative: 1e-3 }
}

#[inline(always)]
pub fn pack<S: Simd>(colours: [Floats<S>; 3], channels: u32) -> Words<S> {
    if channels == 1 {
        return colours[0].max(0.0).min(1.0).bitcast();
    }
    let [red, green, blue] = array!(|c < 3| {
        let half_step = FIELDS[c] & !(FIELDS[c] << 1);
        (colours[c].max(0.0).min(1.0).mul_add(SPAN, BLACK).bitcast::<Words<S>>() + half_step / 2) & FIELDS[c]
    });
    (red >> 15) | (green >> 4) | (blue << 6)
}

/// A channel of `C`, before `to_rate`: filters are linear, so that can wait.
#[inline(always)]
fn field<S: Simd, const C: usize>(words: Words<S>, channel: usize) -> Floats<S> {
    if C == 1 { words } else { ([words << 15, words << 4, words >> 6][channel] & FIELDS[channel]) | BLACK.to_bits() }
        .bitcast()
}

#[inline(always)]
fn to_rate<S: Simd, const C: usize>(field: Floats<S>) -> Floats<S> {
    if C == 1 { field } else { field.mul_add(1.0 / SPAN, -BLACK / SPAN) }
}

#[inline(always)]
pub fn unpack<S: Simd, const C: usize>(words: Words<S>) -> [Floats<S>; C] {
    array!(|c < C| to_rate::<S, C>(field::<S, C>(words, c)))
}

#[inline(always)]
pub fn luma<S: Simd, const C: usize>(colours: &[Floats<S>; C]) -> Floats<S> {
    if C == 1 { colours[0] } else { (colours[0] + colours[1 % C] + colours[2 % C]) * (1.0 / 3.0) }
}

#[inline(always)]
pub fn means<S: Simd>([a, b, c, d]: [Floats<S>; 4]) -> [f32; 4] {
    let sums = sum_each([a, b, c, d, a, b, c, d]);
    array!(|k < 4| sums[k] / LANES as f32)
}

/// Each lane's column and row in a tile.
#[inline(always)]
pub fn lane_places<S: Simd>(simd: S) -> [Ints<S>; 2] {
    [simd.columns(0) & 3, simd.columns(0) >> 2]
}

/// Each pixel's neighbour `DX` across and `DY` down, or the nearest pixel to that within the tile.
#[inline(always)]
pub fn beside<S: Simd, const DX: isize, const DY: isize>(tile: Floats<S>) -> Floats<S> {
    let lanes = const {
        let (mut lanes, mut lane) = ([0; LANES], 0);
        while lane < LANES {
            let (x, y) = (lane as isize % 4 + DX, lane as isize / 4 + DY);
            lanes[lane] =
                (if x < 0 || x > 3 { x - DX } else { x } + 4 * if y < 0 || y > 3 { y - DY } else { y }) as usize;
            lane += 1;
        }
        lanes
    };
    Floats::from_fn(tile.simd, |lane| tile[lanes[lane]])
}

/// A plane of 32-bit pixels, read by tiles. Pixels beyond an edge repeat it.
#[derive(Clone, Copy)]
pub struct Tiles<'a> {
    data: &'a [u32],
    grid: &'a Grid,
    skipped: usize,
}

impl<'a> Tiles<'a> {
    #[inline(always)]
    pub fn new<T: bytemuck::Pod>(data: &'a [T], grid: &'a Grid, ring: &Ring, k: usize) -> Self {
        Self { data: bytemuck::cast_slice(ring.slot(data, k)), grid, skipped: ring.skipped as usize }
    }

    #[inline(always)]
    pub fn contains(&self, x: i32, y: i32, side: u32) -> bool {
        (x as u32) < self.grid.width.saturating_sub(side - 1) && (y as u32) < self.grid.height.saturating_sub(side - 1)
    }

    /// Rows of `N` pixels from (`x`, `y`) on.
    #[inline(always)]
    fn rows<S: Simd, const N: usize>(&self, simd: S, x: i32, y: i32, offsets: [usize; 2]) -> [[u32x4<S>; N]; 2] {
        let (stride, side) = (self.grid.stride as usize, N.max(offsets[1] + 4));
        if self.contains(x, y, side as u32) {
            let start = y as usize * stride + x as usize - self.skipped;
            let near = &self.data[start..start + (N - 1) * stride + side];
            // SAFETY: `near` covers every row. Checking each of these loads would cost more than the load.
            let four = |at: usize| unsafe { near.as_ptr().add(at).cast::<[u32; 4]>().read() };
            return array!(|half < 2| array!(|row < N| u32x4::load_array(simd, four(row * stride + offsets[half]))));
        }
        std::hint::cold_path();
        let mut pixels = [[[0; 4]; N]; 2];
        for (half, pixels) in pixels.iter_mut().enumerate() {
            for (row, pixels) in (y..).zip(pixels) {
                let row = &self.data[row.clamp(0, self.grid.height as i32 - 1) as usize * stride - self.skipped..];
                for (column, pixel) in (x + offsets[half] as i32..).zip(pixels) {
                    *pixel = row[column.clamp(0, self.grid.width as i32 - 1) as usize];
                }
            }
        }
        array!(|half < 2| array!(|row < N| u32x4::load_array(simd, pixels[half][row])))
    }

    #[inline(always)]
    pub fn tile<S: Simd>(&self, simd: S, x: i32, y: i32) -> Words<S> {
        stack(&self.rows::<S, 4>(simd, x, y, [0, 0])[0], 0)
    }

    /// Asks for a line that the tiles to the right will need. Four tiles in a row cover four rows.
    #[inline(always)]
    pub fn look_ahead(&self, x: i32, y: i32) {
        let row = y + (x >> 2 & 3);
        prefetch(self.data, ((row * self.grid.stride as i32 + x + 48) as usize).wrapping_sub(self.skipped));
    }

    /// The `f32` tile at a place between pixels.
    #[inline(always)]
    pub fn bilinear<S: Simd>(&self, simd: S, [x, y]: [i32; 2], [along, down]: [f32; 2]) -> Floats<S> {
        let [left, right] = self.rows::<S, 5>(simd, x, y, [0, 1]);
        let [above, below] =
            array!(|dy < 2| mix(stack(&left, dy).bitcast(), stack(&right, dy).bitcast(), simd.float(along)));
        mix(above, below, simd.float(down))
    }

    /// The packed tile at (`x`, `y`), from where the `lane`th of some shifts takes it.
    #[inline(always)]
    pub fn cubic<S: Simd, const C: usize>(&self, x: i32, y: i32, shifts: &Shifts<S>, lane: usize) -> [Floats<S>; C] {
        let simd = shifts.whole[0].simd;
        let (x, y) = (x + shifts.whole[0][lane] - 1, y + shifts.whole[1][lane] - 1);
        self.look_ahead(x, y + 4);
        let rows = self.rows::<S, 8>(simd, x, y, [0, 4]);
        let blocks = array!(|half < 2| [stack(&rows[half], 0), stack(&rows[half], 4)]);
        let [along, down] = array!(|axis < 2| array!(|tap < 4| simd.float(shifts.weights[axis][tap][lane])));
        array!(|c < C| {
            let [left, right] = array!(|half < 2| {
                let [top, bottom] = array!(|k < 2| field::<S, C>(blocks[half][k], c));
                filter([top, top.slide::<4>(bottom), top.slide::<8>(bottom), top.slide::<12>(bottom)], &down)
            });
            let (one, two) = (left.slide_within_blocks::<1>(right), left.slide_within_blocks::<2>(right));
            to_rate::<S, C>(filter([left, one, two, left.slide_within_blocks::<3>(right)], &along))
        })
    }

    /// 1 for each pixel of that tile that comes from within the plane, and nearly 0 for the others.
    #[inline(always)]
    pub fn presence<S: Simd>(&self, x: i32, y: i32, shifts: &Shifts<S>, lane: usize) -> Floats<S> {
        let simd = shifts.whole[0].simd;
        let (x, y) = (x + shifts.nearest[0][lane], y + shifts.nearest[1][lane]);
        if self.contains(x, y, 4) {
            return simd.float(1.0);
        }
        let [columns, rows] = lane_places(simd);
        let inside = (columns + x).bitcast::<Words<S>>().simd_lt(self.grid.width)
            & (rows + y).bitcast::<Words<S>>().simd_lt(self.grid.height);
        inside.select(simd.float(1.0), simd.float(1e-3))
    }
}

#[inline(always)]
fn stack<S: Simd>(rows: &[u32x4<S>], first: usize) -> Words<S> {
    rows[first].combine(rows[first + 1]).combine(rows[first + 2].combine(rows[first + 3]))
}

#[inline(always)]
fn filter<S: Simd>(taps: [Floats<S>; 4], weights: &[Floats<S>; 4]) -> Floats<S> {
    taps[0].mul_add(weights[0], taps[1] * weights[1]) + taps[2].mul_add(weights[2], taps[3] * weights[3])
}

/// Where 16 tiles in a row are at some time.
#[derive(Clone, Copy)]
pub struct Shifts<S: Simd> {
    whole: [Ints<S>; 2],
    nearest: [Ints<S>; 2],
    weights: [[Floats<S>; 4]; 2],
}

impl<S: Simd> Shifts<S> {
    /// `direction` is 1 to find a keyframe's tiles at `time`, and -1 to find that time's tiles in the keyframe.
    #[inline(always)]
    pub fn new(motion: &[Floats<S>; 4], time: f32, direction: f32) -> Self {
        // Motion is measured on half-size views.
        let shift = array!(|axis < 2| {
            (motion[axis].mul_add(time, motion[2 + axis] * time.abs()) * (2.0 * direction)).max(-MAX_SHIFT).min(MAX_SHIFT)
        });
        let weights = array!(|axis < 2| {
            let f = shift[axis] - shift[axis].floor();
            let (g, bump) = (-f + 1.0, f * (-f + 1.0));
            let outer = [g.mul_add(0.5, CRISPNESS), f.mul_add(0.5, CRISPNESS)];
            let inner = [(f * -1.5 + 1.0) + CRISPNESS, (g * -1.5 + 1.0) + CRISPNESS];
            [-bump * outer[0], bump.mul_add(inner[0], g), bump.mul_add(inner[1], f), -bump * outer[1]]
        });
        let [whole, nearest] = array!(|k < 2| array!(|axis < 2| (shift[axis] + 0.5 * k as f32).floor().to_int()));
        Self { whole, nearest, weights }
    }
}

/// The motions (v, u) of 16 tiles from tile `x` on.
#[inline(always)]
pub fn motions_at<S: Simd>(simd: S, motions: &[f32], cells: &Grid, x: usize, y: usize) -> [Floats<S>; 4] {
    array!(|part < 4| cells.plane(motions, part).row(y, 0).at(simd, x, 0))
}

/// Stores as many of a tile's rows as `rows` has.
#[inline(always)]
pub fn store_tile<S: Simd>(rows: &mut [f32], stride: usize, x: usize, tile: Floats<S>) {
    for (row, pixels) in tile.to_array().as_chunks::<4>().0.iter().enumerate() {
        if let Some(room) = rows.get_mut(row * stride + x..row * stride + x + 4) {
            room.copy_from_slice(pixels);
        }
    }
}
