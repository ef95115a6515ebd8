// Fits one affine motion and one gain to what `fit` sensed, robustly, and corrects every prediction by them.
// One workgroup does it all.
//!include dots
//!include sum

struct Agree {
    grid: Grid,
    gap: f32,
}

const GROUP: u32 = 256;
const ROUNDS: u32 = 4;
// The squared miss at which a dot's weight is a quarter, in the first round. Each round quarters it.
const FIRST_TOLERANCE: f32 = 9.0;
// The variance of any sensed offset.
const LEAST_DOUBT: f32 = 0.01;
// The variances of a frame's change in the scene's shift, and in its other terms.
const SHIFT_CHANGE: f32 = 9.0;
const WARP_CHANGE: f32 = 0.25;
// A dot with less of its heat than this isn't where it was looked for.
const LEAST_GAIN: f32 = 0.3;
// The weight of no change in the gain.
const STEADY_GAIN: f32 = 30.0;
// A blob that the log doesn't know may be a fault of the sensor, which doesn't move.
const STRANGER_SAY: f32 = 0.05;

@group(0) @binding(0) var<uniform> p: Agree;
@group(0) @binding(1) var<storage, read_write> scene: array<Scene>;
@group(0) @binding(2) var<storage, read_write> blobs: array<Blob>;
@group(0) @binding(3) var<storage, read_write> dots: array<Dot>;

@compute @workgroup_size(GROUP)
fn main(@builtin(local_invocation_index) thread: u32) {
    let now = scene[0];
    var motion = mat3x2f();
    var gain = 1.0;
    for (var round = 0u; round < ROUNDS; round++) {
        var normal = mat2x4f();
        var aims = mat2x4f();
        for (var k = thread; k < now.count; k += GROUP) {
            let blob = blobs[slot_of(now, k)];
            let own = dots[slot_of(now, k)];
            if blob.peak > 0.0 && own.information > 0.0 && own.gain > LEAST_GAIN {
                let terms = motion_terms(p.grid, blob.place);
                let doubt = 1.0 / own.information + own.place_doubt + LEAST_DOUBT;
                let miss = 1.0 + squared(own.offset - motion * terms) / (FIRST_TOLERANCE / f32(1u << (2u * round)) + 4.0 * doubt);
                let weight = select(1.0, STRANGER_SAY, own.standing == STRANGER) / (doubt * miss * miss);
                let change = log(own.gain);
                normal += weight * mat2x4f(vec4f(terms, 0.0), vec4f(products(terms.yz), 0.0));
                aims += weight * mat2x4f(vec4f(own.offset.x * terms, f32(own.looks >= 2.0) * change), vec4f(own.offset.y * terms, f32(own.looks >= 2.0)));
            }
        }
        let n = sum_over_group(thread, normal);
        let b = sum_over_group(thread, aims);
        let ridge = 1.0 / (vec2f(SHIFT_CHANGE, WARP_CHANGE) * p.gap * p.gap);
        let a = mat3x3f(n[0].xyz + vec3f(ridge.x, 0.0, 0.0), vec3f(n[0].y, n[1].x + ridge.y, n[1].z), vec3f(n[0].z, n[1].z, n[1].y + ridge.y));
        let inverse = mat3x3f(cross(a[1], a[2]), cross(a[2], a[0]), cross(a[0], a[1])) * (1.0 / determinant(a));
        motion = transpose(inverse * mat2x3f(b[0].xyz, b[1].xyz));
        gain = exp(b[0].w / (b[1].w + STEADY_GAIN));
    }
    for (var k = thread; k < now.count; k += GROUP) {
        let slot = slot_of(now, k);
        var blob = blobs[slot];
        if blob.peak > 0.0 {
            blob.place += motion * motion_terms(p.grid, blob.place);
            blob.peak *= gain;
            blobs[slot] = blob;
            dots[slot].expected = blob;
            dots[slot].least_heat *= max(gain, 1.0);
        }
    }
    storageBarrier();
    if thread == 0u {
        scene[0].shift += motion[0] / p.gap;
        scene[0].per_x += motion[1] / p.gap;
        scene[0].per_y += motion[2] / p.gap;
    }
}
