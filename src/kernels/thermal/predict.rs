//! Carries the dots to the next frame.

use super::dots::*;
use crate::kernels::prelude::*;

shader!("thermal/predict");

impl Kernel for Predict {
    fn threads(&self) -> [u32; 3] {
        [GROUP, 1, 1]
    }

    fn traffic(&self) -> usize {
        4 * (self.side * self.side) as usize + 2 * USUAL_DOTS * size_of::<(Blob, Dot)>()
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::SEARCH
    }

    fn run(&self, Slices { scores, scene, blobs, dots }: Slices) {
        let now = &mut scene[0];
        let material: Vec3 = now.slots().map(|slot| self.material_of(&blobs[slot], &dots[slot])).sum();
        now.spread = ((MATERIAL_MEMORY * now.spread + material.y) / (MATERIAL_MEMORY + material.x)).max(0.0);
        now.cooling = ((MATERIAL_MEMORY * now.cooling + material.z) / (MATERIAL_MEMORY + material.x)).max(0.0);
        now.shift += self.best_shift(scores) / self.gap;
        let mut oldest = 0;
        for (k, slot) in (0..).zip(now.slots()) {
            if self.carry(now, &mut blobs[slot], &mut dots[slot]) {
                oldest = oldest.max(now.count - k);
            }
        }
        (now.first, now.count, now.born) = (now.slot(now.count - oldest) as u32, oldest, 0);
    }
}

impl Predict {
    fn best_shift(&self, scores: &[f32]) -> Vec2 {
        let side = self.side as usize;
        let keys = (0..).zip(&scores[..side * side]).map(|(i, score)| ((score * 65535.0) as u32) << 16 | i);
        let index = (keys.max().unwrap_or(0) & 0xffff) as usize;
        let at = [index % side, index / side];
        if scores[index] < LEAST_SCORE || at == [side / 2; 2] || at.contains(&0) || at.contains(&(side - 1)) {
            return Vec2::ZERO;
        }
        let vertex = |step: usize| {
            let (a, c) = (scores[index - step], scores[index + step]);
            (0.5 * (a - c) / (a - 2.0 * scores[index] + c).min(-1e-6)).clamp(-0.5, 0.5)
        };
        2.0 * (vec2(at[0] as f32 + vertex(1), at[1] as f32 + vertex(side)) - (side / 2) as f32)
    }

    fn material_of(&self, blob: &Blob, own: &Dot) -> Vec3 {
        if blob.peak <= 0.0 || own.looks < 2.0 || own.standing == STRANGER || own.information <= 0.0 {
            return Vec3::ZERO;
        }
        let say = (own.clarity.sqrt() / CLEAR).min(1.0) * own.share;
        let cooling = (own.former.peak * own.former.area() / (blob.peak * blob.area())).ln();
        let change = vec2(blob.size() - own.former.size(), cooling) / self.last_gap;
        let change = change.clamp(vec2(-4.0, -1.0), vec2(8.0, 2.0));
        say * say * vec3(1.0, change.x, change.y)
    }

    fn carry(&self, now: &Scene, blob: &mut Blob, own: &mut Dot) -> bool {
        let (gap, size) = (self.gap, blob.size());
        let lives = blob.peak > 0.0 && own.contrast >= LEAST_CONTRAST && (SMALLEST..=LARGEST).contains(&size);
        if !lives || self.grid.margin(blob.place) < -3.0 * size.sqrt() {
            blob.peak = 0.0;
            return false;
        }
        let heat = blob.peak * blob.area();
        own.least_heat = if own.looks < 3.0 { heat } else { own.least_heat.min(heat) };
        if heat > MOST_WARMING * own.least_heat {
            own.standing = STRANGER;
        }
        let motion = now.motion_at(&self.grid, blob.place);
        let speed = motion.length_squared() + 1.0;
        if own.looks == 0.0 {
            own.place_doubt = 1.0 / own.information.max(1.0) + 0.01 * speed;
            own.parallax_doubt = 0.005 * speed;
        } else {
            let surprise = blob.place - own.expected.place;
            let doubt = own.place_doubt + (surprise.length_squared() - 9.0 * own.place_doubt).max(0.0);
            let kept = 1.0 / (1.0 + doubt * own.information);
            own.parallax += own.cross_doubt / own.place_doubt * surprise;
            own.parallax_doubt -= (1.0 - kept) * own.cross_doubt * own.cross_doubt / doubt;
            own.cross_doubt *= kept;
            own.place_doubt = doubt * kept;
        }
        own.parallax_doubt += gap * PARALLAX_WANDER.powi(2) * speed;
        own.place_doubt += gap * (2.0 * own.cross_doubt + gap * own.parallax_doubt + PLACE_WANDER);
        own.cross_doubt += gap * own.parallax_doubt;
        own.former = *blob;
        blob.place += gap * (motion + own.parallax);
        blob.variance += gap * now.spread;
        blob.peak *= (-gap * now.cooling).exp() * own.former.area() / blob.area();
        own.expected = *blob;
        own.age += gap;
        own.looks += 1.0;
        true
    }
}
