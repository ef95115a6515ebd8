//! Exposures merged along the motion.

use super::tile::{Shifts, Tiles, beside, luma, means, motions_at, store_tile, unpack};
use crate::kernels::prelude::*;

shader!("fusion/merge");

impl Kernel for Merge {
    fn threads(&self) -> [u32; 3] {
        [self.grid.stride / 4, (self.rows[1] - self.rows[0]).div_ceil(4), self.count]
    }

    fn traffic(&self) -> usize {
        self.grid.band_bytes(self.rows, (13 + self.channels) * self.count) + self.cells.bytes(6 * self.count)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance { lanes: Lanes::F32, relative: 1e-3 }
    }

    fn run(&self, Slices { pictures: exposures, motions, steady, merged }: Slices) {
        let (grid, planes) = (&self.grid, self.channels);
        let slots = self.motion_ring.slots_mut(motions, self.count);
        for (key, (merged, slot)) in merged.chunks_mut(planes as usize * grid.len()).zip(slots).enumerate() {
            let (motions, verdicts) = slot.split_at_mut(4 * self.cells.len());
            let centre = self.centre + 2 * key as i32;
            // The middle two come first. At a recording's end they are its last two.
            let middle = centre.min(self.available - 1).max(1);
            let wanted = [-1, 0, -2, 1, -3, 2, -4, 3, -5, 4, -6, 5].map(|offset| middle + offset);
            let window = (centre - 6).max(0)..(centre + 6).min(self.available);
            let present = wanted.iter().enumerate().filter(|(k, plane)| *k < 2 || window.contains(plane));
            let exposure = |(_, plane): (_, &i32)| {
                let plane = (*plane).clamp(0, self.available - 1);
                let time = (4 * (plane - centre) + 2) as f32;
                let tiles = Tiles::new(exposures, grid, &self.ring, plane as usize);
                Exposure {
                    tiles,
                    time,
                    taper: (1.0 - (time / TAPER).powi(2)).max(0.01),
                    wave: (NOISE_FREQUENCY * time).sin(),
                }
            };
            let keyframe = Keyframe {
                exposures: present.map(exposure).collect(),
                steady: Tiles::new(steady, grid, &grid.ring(1), 0),
                motions,
            };
            let (tile_rows, stride) = (self.rows.map(|row| row.div_ceil(4)), self.cells.stride as usize);
            let pixels =
                grid.bands_mut(merged, planes, self.rows).into_iter().map(|band| (band, 4 * grid.stride as usize));
            let bands = self
                .cells
                .bands_mut(verdicts, 2, tile_rows)
                .into_iter()
                .map(|band| (band, stride))
                .chain(pixels)
                .collect();
            if self.channels == 1 { self.merge::<1>(&keyframe, bands) } else { self.merge::<3>(&keyframe, bands) }
        }
    }
}

struct Exposure<'a> {
    tiles: Tiles<'a>,
    time: f32,
    taper: f32,
    /// Under these signed weights the scene cancels, and the noise is left.
    wave: f32,
}

struct Keyframe<'a> {
    exposures: Vec<Exposure<'a>>,
    steady: Tiles<'a>,
    motions: &'a [f32],
}

impl Merge {
    fn merge<const C: usize>(&self, keyframe: &Keyframe, bands: Vec<(&mut [f32], usize)>) {
        let (stride, exposures) = (self.grid.stride as usize, &keyframe.exposures);
        each_row!(with_lengths bands, |simd, row, out| {
            let (y, mut shifts) = (self.rows[0] as usize + 4 * row, Vec::with_capacity(exposures.len()));
            let mut warped = [[simd.float(0.0); C]; 12];
            for first in (0..stride / 4).step_by(LANES) {
                let motion = motions_at(simd, keyframe.motions, &self.cells, first, y / 4);
                shifts.clear();
                for exposure in exposures {
                    shifts.push(Shifts::new(&motion, exposure.time, 1.0));
                }
                for lane in 0..LANES.min(stride / 4 - first) {
                    let x = 4 * (first + lane);
                    let (colours, verdicts) = keyframe.merge_tile(simd, x as i32, y as i32, &shifts, lane, &mut warped);
                    [out[0][first + lane], out[1][first + lane]] = verdicts;
                    let luma = luma(&colours);
                    store_tile(out[2], stride, x, luma);
                    if C == 3 {
                        store_tile(out[3], stride, x, colours[0] - luma);
                        store_tile(out[4], stride, x, colours[C - 1] - luma);
                    }
                }
            }
        });
    }
}

impl Keyframe<'_> {
    #[inline(always)]
    fn merge_tile<S: Simd, const C: usize>(
        &self,
        simd: S,
        x: i32,
        y: i32,
        shifts: &[Shifts<S>],
        lane: usize,
        warped: &mut [[Floats<S>; C]; 12],
    ) -> ([Floats<S>; C], [f32; 2]) {
        // Warping all first lets the CPU overlap them.
        for ((warped, exposure), shifts) in warped.iter_mut().zip(&self.exposures).zip(shifts) {
            *warped = exposure.tiles.cubic::<S, C>(x, y, shifts, lane);
        }
        let (before, after) = (luma(&warped[0]), luma(&warped[1]));
        let reference = (before + after) * 0.5;
        let step = before - after;
        let [level, flicker, squares, _] = means([reference, step, step * step, step]);
        let level = level.max(1e-4);
        let modelled = TOLERANCE_LINEAR * level + TOLERANCE_ROOT * level.sqrt();
        let strictness = 1.0 / (modelled * modelled + TOLERANCE_MEASURED * (squares - flicker * flicker));

        let (mut tapers, mut unlike) = (0.0, simd.float(0.0));
        let (mut totals, [mut weights, mut waves, mut wave_weights]) = ([simd.float(0.0); C], [simd.float(0.0); 3]);
        for (k, ((warped, exposure), shifts)) in warped.iter().zip(&self.exposures).zip(shifts).enumerate() {
            let (luma, mut weight) = (luma(warped), exposure.tiles.presence(x, y, shifts, lane) * exposure.taper);
            if k >= 2 {
                let local = smooth(luma - reference);
                let misfit = local * local * strictness;
                let likeness = simd.float(1.0) / misfit.mul_add(misfit, 1.0);
                unlike = (-likeness + 1.0).mul_add(exposure.taper, unlike);
                tapers += exposure.taper;
                weight *= likeness;
            }
            totals = array!(|c < C| warped[c].mul_add(weight, totals[c]));
            weights += weight;
            waves = luma.mul_add(weight * exposure.wave, waves);
            wave_weights = weight.mul_add(exposure.wave, wave_weights);
        }
        let share = simd.float(1.0) / weights;
        let colours = array!(|c < C| totals[c] * share);
        let residue = (waves - wave_weights * luma(&colours)) * share;
        let steady = unpack::<S, C>(self.steady.tile(simd, x, y));
        let apart = luma(&array!(|c < C| (steady[c] - colours[c]) * (steady[c] - colours[c])));
        let [noise, apart, unlike, _] = means([residue * residue, apart, unlike, unlike]);

        // The long exposure takes over as far as it differs by no more than the noise. Few spikes hide theirs.
        let hidden = (STEADY_FLOOR * level).powi(2) / (1.0 + (STEADY_SPIKES * level).powi(2));
        let explained = STEADY_TRUST * C as f32 * (noise.min(STEADY_CAP * STEADY_CAP * level) + hidden);
        let trust = (explained / (apart + 1e-12)).min(1.0).powi(2);
        let change = UNREST_FLICKER * flicker.abs() / (level + UNREST_DARK);
        // No exposure shows a change beyond a recording's end.
        let blind = if self.exposures[0].time * self.exposures[1].time > 0.0 { UNREST_AT_ENDS } else { 0.0 };
        let unrest = ((unlike / (tapers + 0.1) + change - UNREST_FROM) / UNREST_SPAN).clamp(blind, 1.0);
        (array!(|c < C| mix(colours[c], steady[c], simd.float(trust))), [noise * (1.0 - 0.9 * trust), unrest])
    }
}

/// A 3x3 tent within the tile.
#[inline(always)]
fn smooth<S: Simd>(tile: Floats<S>) -> Floats<S> {
    let along = tile.mul_add(2.0, beside::<S, -1, 0>(tile) + beside::<S, 1, 0>(tile));
    along.mul_add(2.0, beside::<S, 0, -1>(along) + beside::<S, 0, 1>(along)) * (1.0 / 16.0)
}
