//! The motion that all dots share.

use glam::Mat3;

use super::dots::*;
use crate::kernels::prelude::*;

shader!("thermal/agree");

impl Kernel for Agree {
    fn threads(&self) -> [u32; 3] {
        [GROUP, 1, 1]
    }

    fn traffic(&self) -> usize {
        2 * USUAL_DOTS * size_of::<(Blob, Dot)>()
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::SEARCH
    }

    fn run(&self, Slices { scene, blobs, dots }: Slices) {
        let now = &mut scene[0];
        let voters = now.slots().map(|slot| (&blobs[slot], &dots[slot]));
        let voters = voters.filter(|(blob, own)| blob.peak > 0.0 && own.information > 0.0 && own.gain > LEAST_GAIN);
        let voters: Vec<_> =
            voters.map(|(blob, own)| (self.grid.motion_terms(blob.place), own.gain.ln(), own)).collect();
        let (mut motion, mut gain) = ([Vec3::ZERO; 2], 1.0);
        let motion_at = |motion: [Vec3; 2], terms: Vec3| Vec2::from(motion.map(|axis| axis.dot(terms)));
        for round in 0..ROUNDS {
            let ridge = 1.0 / (vec3(SHIFT_CHANGE, WARP_CHANGE, WARP_CHANGE) * self.gap * self.gap);
            let (mut normal, mut aims, mut changes) = (Mat3::from_diagonal(ridge), [Vec3::ZERO; 2], Vec2::ZERO);
            for &(terms, change, own) in &voters {
                let doubt = 1.0 / own.information + own.place_doubt + LEAST_DOUBT;
                let tolerance = FIRST_TOLERANCE / (1 << (2 * round)) as f32 + 4.0 * doubt;
                let miss = 1.0 + own.offset.distance_squared(motion_at(motion, terms)) / tolerance;
                let weighted =
                    if own.standing == STRANGER { STRANGER_SAY } else { 1.0 } * terms / (doubt * miss * miss);
                normal += Mat3::from_cols(weighted, weighted * terms.y, weighted * terms.z);
                aims = [aims[0] + weighted * own.offset.x, aims[1] + weighted * own.offset.y];
                changes += f32::from(own.looks >= 2.0) * weighted.x * vec2(change, 1.0);
            }
            motion = aims.map(|aim| normal.inverse() * aim);
            gain = (changes.x / (changes.y + STEADY_GAIN)).exp();
        }
        for slot in now.slots() {
            let blob = &mut blobs[slot];
            if blob.peak > 0.0 {
                blob.place += motion_at(motion, self.grid.motion_terms(blob.place));
                blob.peak *= gain;
                dots[slot].least_heat *= gain.max(1.0);
                dots[slot].expected = *blob;
            }
        }
        now.shift += motion_at(motion, Vec3::X) / self.gap;
        now.per_x += motion_at(motion, Vec3::Y) / self.gap;
        now.per_y += motion_at(motion, Vec3::Z) / self.gap;
    }
}
