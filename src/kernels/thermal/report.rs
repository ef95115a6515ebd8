//! ZNCC, and what the host reads of a frame.

use rayon::prelude::*;

use super::dots::*;
use super::window::{SIDE, Window};
use crate::kernels::prelude::*;

shader!("thermal/report");

type Patch = [f32; GROUP as usize];

impl Report {
    pub const WORDS: usize = (HEADER + 4 * DOT_SLOTS) as usize;
    pub const PATCH_WORDS: usize = (GROUP * DOT_SLOTS) as usize;

    /// The scene without its motion, and each slot's x, y, ZNCC and contrast.
    pub fn read(entries: &[u32]) -> (Scene, &[[f32; 4]]) {
        let [noise, spread, cooling] = [0, 1, 2].map(|k| f32::from_bits(entries[k]));
        let [first, count, born] = [3, 4, 5].map(|k| entries[k]);
        let scene = Scene { noise, spread, cooling, first, count, born, ..Scene::default() };
        (scene, bytemuck::cast_slice(&entries[HEADER as usize..Self::WORDS]))
    }

    fn is_sure(&self, blob: &Blob, own: &Dot) -> bool {
        own.information > 1.0 / MOST_OWN_DOUBT
            && own.information + 1.0 / own.place_doubt > 1.0 / MOST_DOUBT
            && own.offset.length_squared() < 0.25 + 4.0 / own.information
            && self.grid.margin(blob.place) > blob.size().sqrt()
    }

    fn entry(&self, frame: &Plane, blob: &Blob, own: &mut Dot, patch: &mut Patch) -> [f32; 4] {
        if blob.peak <= 0.0 || own.standing != TRACKED {
            return [blob.place.x, blob.place.y, 0.0, UNTRACKED];
        }
        let (is_first, followed) = (own.looks == 0.0, self.followed != 0);
        let place = if followed && !is_first { own.followed + own.flow } else { blob.place };
        let sure = followed || self.is_sure(blob, own);
        let zncc = match sure || is_first {
            true => vectorised!(simd => correlate(&Window::at(simd, frame, place).centred(), patch, is_first)),
            false => 0.0,
        };
        let lost =
            followed && (zncc <= LEAST_ZNCC || self.grid.margin(place) < 2.0 || is_first && !self.is_sure(blob, own));
        (own.followed, own.standing) = (place, if lost { LOST } else { TRACKED });
        [place.x, place.y, zncc, if sure && !lost { own.contrast } else { UNSURE }]
    }
}

#[inline(always)]
fn correlate<S: Simd>(window: &Window<S>, first: &mut Patch, is_first: bool) -> f32 {
    let (simd, scale) = (window.0[0].simd, window.dot(window).max(1e-12).sqrt().recip());
    if is_first {
        for (k, row) in window.0.iter().enumerate() {
            store(first, k * LANES, *row * scale);
        }
        store(first, SIDE * LANES, simd.float(0.0));
        return 1.0;
    }
    scale * window.dot(&Window(array!(|k < SIDE| simd.floats(first, k * LANES))))
}

impl Kernel for Report {
    fn threads(&self) -> [u32; 3] {
        group_for_each_dot(GROUP)
    }

    fn traffic(&self) -> usize {
        2 * USUAL_DOTS * size_of::<(Patch, Dot)>()
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::SEARCH
    }

    fn run(&self, Slices { frame, scene, blobs, dots, patches, entries }: Slices) {
        let (now, frame) = (scene[0], self.grid.plane(frame, 0));
        entries[..3].copy_from_slice(&[now.noise, now.spread, now.cooling].map(f32::to_bits));
        entries[3..6].copy_from_slice(&[now.first, now.count, now.born]);
        let entries = now.live(bytemuck::cast_slice_mut(&mut entries[HEADER as usize..Self::WORDS]));
        let each = (now.live(dots), now.live(patches.as_chunks_mut().0), entries).into_par_iter().enumerate();
        each.with_max_len(4 * DOTS_IN_A_TASK).for_each(|(k, (own, patch, entry))| {
            *entry = self.entry(&frame, &blobs[now.slot(k as u32)], own, patch);
        });
    }
}
