//! Lucas-Kanade.

use rayon::prelude::*;

use super::dots::*;
use super::window::Window;
use crate::kernels::prelude::*;

shader!("thermal/follow");

impl Kernel for Follow {
    fn threads(&self) -> [u32; 3] {
        group_for_each_dot(GROUP)
    }

    fn traffic(&self) -> usize {
        self.grid.bytes(2)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::SEARCH
    }

    fn run(&self, Slices { earlier, later, scene, blobs, dots }: Slices) {
        let (now, earlier, later) = (scene[0], self.grid.plane(earlier, 0), self.grid.plane(later, 0));
        now.live(dots).into_par_iter().enumerate().with_max_len(DOTS_IN_A_TASK).for_each(|(k, own)| {
            if blobs[now.slot(k as u32)].peak > 0.0 && own.looks > 0.0 && own.standing == TRACKED {
                let predicted = self.head_start * now.motion_at(&self.full, own.followed);
                let start = if self.smallest != 0 { predicted } else { own.flow } / self.pitch;
                let place = (own.followed + 0.5) / self.pitch - 0.5;
                let flow = vectorised!(simd => flow_from(simd, [&earlier, &later], place, start, self.converged));
                own.flow = self.pitch * flow;
            }
        });
    }
}

#[inline(always)]
fn flow_from<S: Simd>(simd: S, [earlier, later]: [&Plane; 2], place: Vec2, mut flow: Vec2, converged: f32) -> Vec2 {
    let [own, across, down] = Window::with_slopes(simd, earlier, place);
    // Twice the slopes.
    let (across, down) = (across.centred(), down.centred());
    let h = vec3(across.dot(&across), down.dot(&down), across.dot(&down));
    let spread = h.x * h.y - h.z * h.z;
    for _ in 0..if spread > 1e-3 * (h.x + h.y) * (h.x + h.y) { STEPS } else { 0 } {
        let error = own.minus(&Window::at(simd, later, place + flow));
        let b = 2.0 * vec2(across.dot(&error), down.dot(&error));
        let step = vec2(h.y * b.x - h.z * b.y, h.x * b.y - h.z * b.x) / spread;
        let step = step.clamp(Vec2::splat(-2.0), Vec2::splat(2.0));
        flow += step;
        if step.length_squared() < converged {
            break;
        }
    }
    flow
}
