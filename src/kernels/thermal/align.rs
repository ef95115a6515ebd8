//! The search for the whole scene's shift.

use super::dots::*;
use crate::kernels::prelude::*;

shader!("thermal/align");

impl Kernel for Align {
    fn threads(&self) -> [u32; 3] {
        [self.side, self.side, 1]
    }

    fn traffic(&self) -> usize {
        self.half.bytes(1) + 4 * (self.side * self.side) as usize
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::SEARCH
    }

    fn run(&self, Slices { response, scene, blobs, dots, scores }: Slices) {
        let (now, response, side) = (scene[0], self.half.plane(response, 0), self.side as usize);
        let voter = |slot: usize| {
            let blob = blobs[slot];
            let place = blob.place + self.gap * (now.motion_at(&self.grid, blob.place) + dots[slot].parallax);
            let (corner, expected) = ((0.5 * place + 0.25).floor(), blob.peak * response_to(blob.size()));
            let [left, top] = corner.to_array().map(|at| at as isize - side as isize / 2);
            let votes = blob.peak > 0.0 && self.grid.margin(blob.place) >= 0.0;
            votes.then(|| (left, top, expected, expected / (expected + HALF_VOTE * now.noise)))
        };
        let voters: &Vec<_> = &now.slots().rev().take(VOTERS as usize).filter_map(voter).collect();
        let votes = voters.iter().fold(1e-9, |votes, voter| votes + voter.3);
        each_row!([&mut scores[..side * side]], side, |simd, y, out| {
            let out = &mut *out[0];
            out.fill(0.0);
            for &(left, top, expected, vote) in voters {
                let row = response.row(y, top);
                for x in (0..side).step_by(LANES) {
                    let found = row.at(simd, x, left).max(0.0);
                    let score = (found / (found + expected)).mul_add(vote, simd.floats(out, x));
                    store(out, x, score);
                }
            }
            for (x, score) in out.iter_mut().enumerate() {
                *score /= votes * (1.0 + (vec2(x as f32, y as f32) - (side / 2) as f32).length() / FAR);
            }
        });
    }
}
