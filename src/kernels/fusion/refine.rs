//! Denoising and sharpening.

use super::tile::pack;
use crate::kernels::grid::Row;
use crate::kernels::prelude::*;

shader!("fusion/refine");

impl Kernel for Refine {
    fn threads(&self) -> [u32; 3] {
        [self.grid.stride, self.grid.height, self.count]
    }

    fn traffic(&self) -> usize {
        self.grid.bytes((self.channels + 1) * self.count) + self.cells.bytes(3 * self.count)
    }

    fn tolerance(&self) -> Tolerance {
        super::tile::tolerance(self.channels)
    }

    fn run(&self, Slices { merged, motions, keyframes }: Slices) {
        let (grid, planes) = (&self.grid, self.channels as usize);
        for (key, keyframe) in self.out.slots_mut(keyframes, self.count).into_iter().enumerate() {
            let [luma, red, blue] = array!(|k < 3| grid.plane(merged, key * planes + k % planes));
            let [vx, vy, noise] =
                [0, 1, NOISE_PLANE as usize].map(|k| self.cells.plane(self.motion_ring.slot(motions, key), k));
            each_row!([keyframe], grid.stride, |simd, y, out| {
                let luma = array!(|k < 7| luma.row(y, k as isize - 3));
                let chroma = array!(|k < 3| [red.row(y, k as isize - 1), blue.row(y, k as isize - 1)]);
                let [above, beside, below] = noise.rows_around(y / 4);
                let tiles = [vx.row(y / 4, 0), vy.row(y / 4, 0), above, beside, below];
                for x in grid.vectors() {
                    let [vx, vy, above, own, below] = Row::all_at(&tiles, simd, x / 4, 0);
                    let noise = (beside.at(simd, x / 4, -1) + beside.at(simd, x / 4, 1) + above + below + own) * 0.2;
                    let [vx, vy, noise] = array!(|k < 3| {
                        let tiles = [vx * 2.0, vy * 2.0, noise][k];
                        Floats::from_fn(simd, |lane| tiles[lane / 4])
                    });
                    let velocity = [vx, vy];
                    let window = array!(|dx < 7| Row::all_at(&luma, simd, x, dx as isize - 3));
                    let (luma, weights, edge) = filter_luma(&window, noise, velocity, self.channels);
                    if self.channels == 1 {
                        store(out[0], x, pack([luma; 3], 1));
                        continue;
                    }
                    let own = Row::all_at(&chroma[1], simd, x, 0);
                    let mut filtered = [edge.mul_add(RED_RESTORE, own[0]), edge.mul_add(BLUE_RESTORE, own[1])];
                    unrolled!(n in [0 1 2 3 4 5 6 7] {
                        let [dx, dy] = NEIGHBOURS[n];
                        let near = Row::all_at(&chroma[(1 + dy) as usize], simd, x, dx);
                        filtered = array!(|k < 2| (near[k] - own[k]).mul_add(weights[n], filtered[k]));
                    });
                    store(
                        out[0],
                        x,
                        pack([luma + filtered[0], luma - filtered[0] - filtered[1], luma + filtered[1]], 3),
                    );
                }
            });
        }
    }
}

const NEIGHBOURS: [[isize; 2]; 12] =
    [[-1, 0], [1, 0], [0, -1], [0, 1], [-1, -1], [1, 1], [1, -1], [-1, 1], [-2, 0], [2, 0], [0, -2], [0, 2]];

/// The new luma, the share of its difference from each neighbour that chroma should take, and how far the unlike
/// pixels beside it are above it.
/// `window` is the 7x7 pixels around, by column.
#[inline(always)]
fn filter_luma<S: Simd>(
    window: &[[Floats<S>; 7]; 7],
    noise: Floats<S>,
    [vx, vy]: [Floats<S>; 2],
    channels: u32,
) -> (Floats<S>, [Floats<S>; 12], Floats<S>) {
    let (simd, own) = (noise.simd, window[3][3]);
    let level = ((window[2][3] + window[4][3] + window[3][2] + window[3][4] + own) * 0.2).max(0.005);
    let speed = vx.mul_add(vx, vy.mul_add(vy, 1e-8)).sqrt();
    let aliased = (speed / level * (1.0 / ALIAS_SMEAR)).min(1.0);
    let floor = aliased.mul_add(ALIAS, NOISE_FLOOR);
    let variance = (noise * NOISE_GAIN).min(level * (NOISE_CAP * NOISE_CAP)) + level * floor * floor;
    let strictness = simd.float(1.0 / 6.0) / variance;
    let (mut likeness, mut total) = ([simd.float(0.0); 12], simd.float(1.0));
    unrolled!(n in [0 1 2 3 4 5 6 7 8 9 10 11] {
        let [dx, dy] = NEIGHBOURS[n];
        let [centre, a, b, c, d] = array!(|k < 5| {
            let [x, y] = [[3, 3], [2, 3], [4, 3], [3, 2], [3, 4]][k];
            window[(x + dx) as usize][(y + dy) as usize] - window[x as usize][y as usize]
        });
        let distance = (centre * 2.0).mul_add(centre, a.mul_add(a, b * b) + c.mul_add(c, d * d)) * strictness;
        // Close to exp(-distance).
        let root = distance.mul_add(-0.25, 1.0).max(0.0);
        likeness[n] = (root * root) * (root * root);
        total += likeness[n];
    });

    let moving = (speed * (1.0 / MOVING)).min(1.0);
    let smear = (speed / level * (1.0 / DEBLUR_SMEAR)).min(1.0) / (speed * speed);
    let share = simd.float(1.0) / total;
    let sharpen = if channels == 1 {
        [moving * GREY_SHARPEN, moving * (0.5 * GREY_SHARPEN), simd.float(0.0)]
    } else {
        [simd.float(LUMA_RESTORE), simd.float(0.0), simd.float(-LUMA_RINGING)]
    };
    let (mut luma, mut for_chroma, mut edge) = (own, likeness, simd.float(0.0));
    unrolled!(k in [0 1 2 3 4 5 6 7 8 9 10 11] {
        let [dx, dy] = NEIGHBOURS[k];
        let along = vx * dx as f32 + vy * dy as f32;
        let deblur = along * along * smear * if k < 4 { DEBLUR_NEAR } else { 0.25 * DEBLUR_FAR };
        let (step, unlike) = (window[(3 + dx) as usize][(3 + dy) as usize] - own, (-likeness[k] + 1.0) * (-aliased + 1.0));
        luma = step.mul_add(likeness[k] * share - (sharpen[k / 4] + deblur) * unlike, luma);
        let chroma_sharpen = moving.mul_add(if k < 4 { CHROMA_BESIDE } else { CHROMA_DIAGONAL }, deblur);
        for_chroma[k] = likeness[k] * share * CHROMA_SMOOTH - chroma_sharpen * unlike;
        if k < 4 {
            edge = step.mul_add(unlike, edge);
        }
    });
    (luma, for_chroma, edge)
}
