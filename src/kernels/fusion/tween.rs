//! Images between keyframes.

use super::tile::{Shifts, Tiles, lane_places, motions_at, unpack};
use crate::kernels::bilinear_fill::BilinearFill;
use crate::kernels::prelude::*;
use crate::kernels::spike::correct::corrected;
use crate::kernels::spike::scan::rate_at;
use crate::kernels::store::Encoder;

shader!("fusion/tween");

impl Kernel for Tween {
    fn threads(&self) -> [u32; 3] {
        [self.grid.width.div_ceil(4), (self.rows[1] - self.rows[0]).div_ceil(4), self.count]
    }

    fn traffic(&self) -> usize {
        let keyframes = ((self.first % 8 + (self.count as i32 - 1) * self.step) / 8 + 2) as u32;
        let images =
            self.display.bytes(self.count) * (self.rows[1] - self.rows[0]) as usize / self.grid.height as usize;
        self.grid.band_bytes(self.rows, keyframes + 2 + self.calibrated) + self.cells.bytes(5 * keyframes) + images
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance { relative: 5e-3, ..self.display.tolerance() }
    }

    fn run(&self, Slices { pictures: keyframes, motions, words, pairs, corrections, images }: Slices) {
        let row = 4 * self.display.row as usize;
        let band = self.rows[0] as usize * row..self.rows[1] as usize * row;
        let bands = self.display.images_mut(images, 0, self.count).map(|image| &mut image[band.clone()]).collect();
        let inputs =
            Inputs { keyframes, motions, words, pairs, corrections: (self.calibrated != 0).then_some(corrections) };
        if self.display.channels == 1 { self.tween::<1>(&inputs, bands) } else { self.tween::<3>(&inputs, bands) }
    }
}

#[derive(Clone, Copy)]
struct Inputs<'a> {
    keyframes: &'a [u32],
    motions: &'a [f32],
    words: &'a [u32],
    pairs: &'a [u32],
    corrections: Option<&'a [u32]>,
}

/// One row of tiles in one image.
struct Strip {
    /// One for each row of pixels.
    encoders: [Encoder; 4],
    /// For each tile, TFI's share.
    doubts: Vec<f32>,
    /// TFI's mosaic, with the row above and the row below.
    rates: Vec<f32>,
}

impl Tween {
    fn tween<const C: usize>(&self, inputs: &Inputs, bands: Vec<&mut [u8]>) {
        let (row_bytes, stride) = (4 * self.display.row as usize, self.grid.stride as usize);
        let strip = || Strip {
            encoders: [(); 4].map(|()| self.display.encoder(&self.grid)),
            doubts: vec![0.0; stride / 4],
            rates: vec![0.0; 6 * stride],
        };
        each_row!(bands, 4 * row_bytes, let strip = strip(), |simd, row, out| {
            let y = self.rows[0] as usize + 4 * row;
            for (k, out) in out.iter_mut().enumerate() {
                let frame = self.first + k as i32 * self.step;
                self.blend_keyframes::<_, C>(simd, inputs, frame, y, &mut strip);
                if strip.doubts.iter().any(|&doubt| doubt > 0.0) {
                    self.fall_back::<_, C>(simd, inputs, frame, y, &mut strip);
                }
                for (encoder, out) in strip.encoders.iter_mut().zip(out.chunks_exact_mut(row_bytes)) {
                    encoder.encode(out);
                }
            }
        });
    }

    #[inline(always)]
    fn blend_keyframes<S: Simd, const C: usize>(
        &self,
        simd: S,
        inputs: &Inputs,
        frame: i32,
        y: usize,
        strip: &mut Strip,
    ) {
        let (grid, key, time) = (&self.grid, (frame / 8 - self.first / 8) as usize, (frame % 8 + 1) as f32);
        let keyframes = array!(|k < 2| Tiles::new(inputs.keyframes, grid, &self.keyframe_ring, key + k));
        let (words, pairs) = (
            Tiles::new(inputs.words, grid, &self.word_ring, 0),
            Tiles::new(inputs.pairs, grid, &self.word_ring.unrolled(2), 0),
        );
        let later = (0.5 + (time - 4.0) / self.fade).clamp(0.0, 1.0);
        let [columns, rows] = lane_places(simd);
        let from_red = ((columns & 1) + (rows & 1) * 2) ^ self.red as i32;
        let (tiles, slots) =
            (grid.width.div_ceil(4) as usize, array!(|k < 2| self.motion_ring.slot(inputs.motions, key + k)));
        strip.doubts.fill(0.0);
        for first in (0..tiles).step_by(LANES) {
            let motion = array!(|k < 2| motions_at(simd, slots[k], &self.cells, first, y / 4));
            let shifts = array!(|k < 2| Shifts::new(&motion[k], time - 8.0 * k as f32, -1.0));
            let [before, after] =
                array!(|k < 2| self.cells.plane(slots[k], UNREST_PLANE as usize).row(y / 4, 0).at(simd, first, 0));
            let unrest = if later == 0.0 {
                before
            } else if later == 1.0 {
                after
            } else {
                before.max(after)
            };
            let unrest = unrest.max(before.max(after) * FAR_UNREST);
            for lane in 0..LANES.min(tiles - first) {
                let (x, y) = (4 * (first + lane) as i32, y as i32);
                let nearer = usize::from(later > 0.5);
                let mut colours = match time == 8.0 {
                    true => unpack(keyframes[1].tile(simd, x, y)),
                    false => keyframes[nearer].cubic::<S, C>(x, y, &shifts[nearer], lane),
                };
                let near_weight = keyframes[nearer].presence(x, y, &shifts[nearer], lane) * later.max(1.0 - later);
                if later > 0.0 && later < 1.0 {
                    let other = keyframes[1 - nearer].cubic::<S, C>(x, y, &shifts[1 - nearer], lane);
                    let weight =
                        keyframes[1 - nearer].presence(x, y, &shifts[1 - nearer], lane) * later.min(1.0 - later);
                    let share = weight / (weight + near_weight);
                    colours = array!(|c < C| mix(colours[c], other[c], share));
                }
                colours = array!(|c < C| colours[c].max(0.0).min(1.0));
                if unrest[lane] > 0.0 {
                    let expected = from_red
                        .simd_eq(0)
                        .select(colours[0], from_red.simd_eq(3).select(colours[C - 1], colours[C / 2]));
                    let mut seen = rate_at(words.tile(simd, x, y), pairs.tile(simd, x, y), frame);
                    if let Some(corrections) = inputs.corrections {
                        seen = corrected(seen, Tiles::new(corrections, grid, &grid.ring(1), 0).tile(simd, x, y));
                    }
                    let [gain, doubt] = correction(expected, seen, unrest[lane]);
                    (colours, strip.doubts[first + lane]) = (array!(|c < C| (colours[c] * gain).min(1.0)), doubt);
                }
                for (c, colour) in colours.iter().enumerate() {
                    for (encoder, pixels) in strip.encoders.iter_mut().zip(colour.to_array().as_chunks::<4>().0) {
                        encoder.rows[c][x as usize / LANES].0[4 * (lane % 4)..][..4].copy_from_slice(pixels);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn fall_back<S: Simd, const C: usize>(&self, simd: S, inputs: &Inputs, frame: i32, y: usize, strip: &mut Strip) {
        let grid = &self.grid;
        let rows = y.saturating_sub(1)..(y + 5).min(grid.height as usize);
        let doubted =
            |vector: usize| strip.doubts.get(4 * vector..4 * vector + 4).is_some_and(|doubts| doubts != [0.0; 4]);
        for (vector, x) in grid.vectors().enumerate() {
            if doubted(vector.saturating_sub(1)) || doubted(vector) || doubted(vector + 1) {
                for (y, rates) in rows.clone().zip(strip.rates.chunks_exact_mut(grid.stride as usize)) {
                    let (word, pair) = (
                        self.word_ring.row(inputs.words, grid, 0, y),
                        self.word_ring.unrolled(2).row(inputs.pairs, grid, 0, y),
                    );
                    let mut seen = rate_at(simd.words(word, x), simd.words(pair, x), frame);
                    if let Some(corrections) = inputs.corrections {
                        seen = corrected(seen, simd.words(corrections, y * grid.stride as usize + x));
                    }
                    store(rates, x, seen);
                }
            }
        }
        let mosaic = Plane { data: &strip.rates, grid: *grid, skipped: rows.start * grid.stride as usize };
        for (vector, x) in grid.vectors().enumerate().filter(|(vector, _)| doubted(*vector)) {
            let doubt = Floats::from_fn(simd, |lane| strip.doubts[4 * vector + lane / 4]);
            for (y, encoder) in (y..grid.height as usize).zip(&mut strip.encoders) {
                let tfi = if C == 1 {
                    [mosaic.row(y, 0).at(simd, x, 0); 3]
                } else {
                    BilinearFill::from(simd, mosaic.rows_around(y), x, y, self.red).at(simd, x)
                };
                for (row, tfi) in encoder.rows.iter_mut().zip(tfi).take(C) {
                    row[vector].0 = mix(Floats::load_array(simd, row[vector].0), tfi, doubt).to_array();
                }
            }
        }
    }
}

/// The gain that brings a tile to the brightness seen, and TFI's share of what still differs.
/// Each goes only as far as TFI's own noise doesn't explain the difference.
#[inline(always)]
fn correction<S: Simd>(expected: Floats<S>, seen: Floats<S>, unrest: f32) -> [f32; 2] {
    let (off, noise) = (seen - expected, seen.min(expected).mul_add(QUANTISATION, SHOT) * seen.min(expected));
    let sums = sum_each([off, expected, noise * noise, off * off, off * expected, expected * expected, off, off]);
    let [bias, level, variance, squares, cross, energy] = array!(|k < 6| sums[k] / LANES as f32);
    let (explained, concern) = (variance * (CALM + (RESTLESS - CALM) * unrest), (unrest * UNREST_GAIN).min(1.0));
    let change = concern * bias / (level + 1e-6) * bias * bias / (bias * bias + BIAS_NOISE * explained + 1e-12);
    let left = squares - 2.0 * change * cross + change * change * energy;
    [1.0 + change, concern * (1.0 - explained / (left.max(0.0) + 1e-12)).max(0.0)]
}
