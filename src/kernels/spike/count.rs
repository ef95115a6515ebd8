//! The mean of the bits in a window, the twin of `shared/count.wgsl`.

use super::scan::frames_below;
use crate::kernels::prelude::*;

/// The default window then takes one pass.
const WORDS_AT_ONCE: usize = 3;

#[derive(Clone, Copy)]
pub struct Windows<'a> {
    pub words: &'a [u32],
    pub grid: Grid,
    pub ring: Ring,
    pub window: i32,
    pub end: i32,
}

impl Windows<'_> {
    #[inline(always)]
    pub fn rates<S: Simd>(&self, simd: S, y: usize, frame: i32, out: &mut [f32]) {
        let Self { words, grid, ring, window, end } = *self;
        let (start, end) = ((frame - window / 2).max(0), (frame - window / 2 + window).min(end));
        let (first, last) = (start / 32, (end - 1) / 32);
        for word in (first..=last).step_by(WORDS_AT_ONCE) {
            let parts = array!(|k < WORDS_AT_ONCE| {
                let word = word + k as i32;
                let inside = frames_below(end - 32 * word) & !frames_below(start - 32 * word);
                (ring.row(words, &grid, word.min(last) as usize, y), inside)
            });
            for x in grid.vectors() {
                let [a, b, c] = array!(|k < WORDS_AT_ONCE| (simd.words(parts[k].0, x) & parts[k].1).count_ones());
                let mut sum: Floats<_> = (a + b + c).bitcast::<Ints<_>>().to_float();
                if word > first {
                    sum += simd.floats(out, x);
                }
                store(out, x, if word + WORDS_AT_ONCE as i32 > last { sum / (end - start) as f32 } else { sum });
            }
        }
    }
}
