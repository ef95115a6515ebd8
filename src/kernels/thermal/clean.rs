//! Range scaling, stuck pixels and the fixed pattern.

use crate::kernels::Scene;
use crate::kernels::grid::Row;
use crate::kernels::prelude::*;
use crate::kernels::rolling::Rolling;

shader!("thermal/clean");

impl Kernel for Clean {
    fn threads(&self) -> [u32; 3] {
        self.grid.threads()
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(if self.floats != 0 { 10 } else { 9 }) / 2
    }

    fn run(&self, Slices { samples, residual, scene, pattern, frame }: Slices) {
        let (Self { grid, learning, floats, .. }, Scene { level, noise, .. }) = (*self, scene[0]);
        let most = if learning < 1.0 { MOST_CHANGE * noise } else { f32::MAX };
        let planes = grid.planes_mut(pattern, 1).chain(grid.planes_mut(frame, 1));
        each_row!(planes, grid.stride, let counts = Rolling::new(grid), |simd, y, out| {
            let rows = counts.rows_around(y, #[inline(always)] |y, row| match floats {
                0 => self.scale::<u16>(bytemuck::cast_slice(samples), y, row),
                _ => self.scale::<f32>(bytemuck::cast_slice(samples), y, row),
            });
            let [pattern, frame] = &mut out[..] else { unreachable!() };
            let planes = pattern.as_chunks_mut().0.iter_mut().zip(frame.as_chunks_mut().0);
            let residual = residual[y * grid.stride as usize..].as_chunks().0;
            for (((pattern, frame), residual), x) in planes.zip(residual).zip(grid.vectors()) {
                let learned = match learning > 0.0 {
                    true => (Floats::load_array(simd, *residual) - level)
                        .max(-most)
                        .min(most)
                        .mul_add(learning, Floats::load_array(simd, *pattern) + level),
                    false => simd.float(0.0),
                };
                (*pattern, *frame) = (learned.to_array(), (mended(simd, &rows, x, noise) - learned).to_array());
            }
        });
    }
}

impl Clean {
    #[inline(always)]
    fn scale<T: Copy + Into<f32>>(&self, samples: &[T], y: usize, row: &mut [f32]) {
        let (Self { ambient, gain, .. }, width) = (*self, self.grid.width as usize);
        for (count, &sample) in row.iter_mut().zip(&samples[y * width..][..width]) {
            *count = ((sample.into() - ambient) * gain).clamp(-LARGEST, LARGEST);
        }
    }
}

#[inline(always)]
fn mended<S: Simd>(simd: S, rows: &[Row; 3], x: usize, noise: f32) -> Floats<S> {
    let [above, own, below] = Row::all_at(rows, simd, x, 0);
    let is_suspect = (own - above).abs().max((own - below).abs()).simd_gt(SUSPECT * noise);
    if !is_suspect.any_true() {
        return own;
    }
    let (mut lowest, mut highest) = (above.min(below), above.max(below));
    let (mut low, mut high) = (highest, lowest);
    for side in [-1, 1] {
        for other in Row::all_at(rows, simd, x, side) {
            (low, high) = (low.min(lowest.max(other)), high.max(highest.min(other)));
            (lowest, highest) = (lowest.min(other), highest.max(other));
        }
    }
    let middle = (low + high) * 0.5;
    (is_suspect & (own - middle).abs().simd_gt((high - low).max(LEAST_RANGE) * STUCK)).select(middle, own)
}
