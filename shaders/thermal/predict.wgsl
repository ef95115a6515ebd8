// Carries the dots to the next frame: learns the material from the last one, takes the best shift, drops dots that
// have faded or left, and moves, spreads and cools the rest. A dot's place and parallax are a Kalman filter.
// One workgroup does it all.
//!include dots
//!include sum

struct Predict {
    grid: Grid,
    // Of the scores.
    side: u32,
    // Frames to the next one, and from the one before to the last.
    gap: f32,
    last_gap: f32,
}

const GROUP: u32 = 256;
// A perfect match scores a half.
const LEAST_SCORE: f32 = 0.12;
const LEAST_CONTRAST: f32 = 7.0;
const MOST_WARMING: f32 = 1.5;
// Variances. A smaller blob is a fault of the sensor, and a larger one is background.
const SMALLEST: f32 = 0.4;
const LARGEST: f32 = 200.0;
// In a frame: the variance that a place gains, and the change of parallax as a share of the speed.
const PLACE_WANDER: f32 = 0.001;
const PARALLAX_WANDER: f32 = 0.004;
// A dot whose heat is known to one part in this has a whole say in the material, and this many such dots match what is known.
const CLEAR: f32 = 70.0;
const MATERIAL_MEMORY: f32 = 20.0;

@group(0) @binding(0) var<uniform> p: Predict;
@group(0) @binding(1) var<storage> scores: array<f32>;
@group(0) @binding(2) var<storage, read_write> scene: array<Scene>;
@group(0) @binding(3) var<storage, read_write> blobs: array<Blob>;
@group(0) @binding(4) var<storage, read_write> dots: array<Dot>;

var<workgroup> best: atomic<u32>;
// Counted from the youngest.
var<workgroup> oldest: atomic<u32>;

fn vertex(index: u32, step: u32) -> f32 {
    let a = scores[index - step];
    let c = scores[index + step];
    return clamp(0.5 * (a - c) / min(a - 2.0 * scores[index] + c, -1e-6), -0.5, 0.5);
}

fn best_shift(index: u32) -> vec2f {
    let at = vec2u(index % p.side, index / p.side);
    if scores[index] < LEAST_SCORE || all(at == vec2u(p.side / 2u)) || any(at == vec2u(0u)) || any(at == vec2u(p.side - 1u)) {
        return vec2f(0.0);
    }
    return 2.0 * (vec2f(at) - f32(p.side / 2u) + vec2f(vertex(index, 1u), vertex(index, p.side)));
}

// A weight, and that times the dot's spread and its cooling.
fn material_of(blob: Blob, own: Dot) -> vec3f {
    // The sensor's lag hides part of a dot in its first frame.
    if blob.peak <= 0.0 || own.looks < 2.0 || own.standing == STRANGER || own.information <= 0.0 {
        return vec3f(0.0);
    }
    let say = min(sqrt(own.clarity) / CLEAR, 1.0) * own.share;
    let cooling = log(own.former.peak * area_of(own.former) / (blob.peak * area_of(blob)));
    return say * say * vec3f(1.0, clamp(vec2f(size_of(blob) - size_of(own.former), cooling) / p.last_gap, vec2f(-4.0, -1.0), vec2f(8.0, 2.0)));
}

// Returns whether the dot lives on.
fn carry(now: Scene, slot: u32) -> bool {
    var blob = blobs[slot];
    if blob.peak <= 0.0 {
        return false;
    }
    var own = dots[slot];
    let size = size_of(blob);
    if own.contrast < LEAST_CONTRAST || size < SMALLEST || size > LARGEST || margin(p.grid, blob.place) < -3.0 * sqrt(size) {
        blobs[slot].peak = 0.0;
        return false;
    }
    let heat = blob.peak * area_of(blob);
    own.least_heat = select(min(own.least_heat, heat), heat, own.looks < 3.0);
    own.standing = select(own.standing, STRANGER, heat > MOST_WARMING * own.least_heat);
    let motion = motion_at(now, p.grid, blob.place);
    let speed = squared(motion) + 1.0;
    if own.looks == 0.0 {
        // Lag moves a dot's first image by a part of a frame's motion, and depth is unknown.
        own.place_doubt = 1.0 / max(own.information, 1.0) + 0.01 * speed;
        own.parallax_doubt = 0.005 * speed;
    } else {
        let doubt = own.place_doubt + max(squared(blob.place - own.expected.place) - 9.0 * own.place_doubt, 0.0);
        let kept = 1.0 / (1.0 + doubt * own.information);
        own.parallax += own.cross_doubt / own.place_doubt * (blob.place - own.expected.place);
        own.parallax_doubt -= (1.0 - kept) * own.cross_doubt * own.cross_doubt / doubt;
        own.cross_doubt *= kept;
        own.place_doubt = doubt * kept;
    }
    own.parallax_doubt += p.gap * PARALLAX_WANDER * PARALLAX_WANDER * speed;
    own.place_doubt += p.gap * (2.0 * own.cross_doubt + p.gap * own.parallax_doubt + PLACE_WANDER);
    own.cross_doubt += p.gap * own.parallax_doubt;
    own.former = blob;
    blob.place += p.gap * (motion + own.parallax);
    blob.variance += p.gap * now.spread;
    blob.peak *= exp(-p.gap * now.cooling) * area_of(own.former) / area_of(blob);
    own.expected = blob;
    own.age += p.gap;
    own.looks += 1.0;
    blobs[slot] = blob;
    dots[slot] = own;
    return true;
}

@compute @workgroup_size(GROUP)
fn main(@builtin(local_invocation_index) thread: u32) {
    var now = scene[0];
    var key = 0u;
    for (var i = thread; i < p.side * p.side; i += GROUP) {
        key = max(key, u32(scores[i] * 65535.0) << 16u | i);
    }
    atomicMax(&best, key);
    var own = vec3f(0.0);
    for (var k = thread; k < now.count; k += GROUP) {
        own += material_of(blobs[slot_of(now, k)], dots[slot_of(now, k)]);
    }
    let material = sum_over_group(thread, mat2x4f(vec4f(own, 0.0), vec4f(0.0)))[0];
    now.spread = max((MATERIAL_MEMORY * now.spread + material.y) / (MATERIAL_MEMORY + material.x), 0.0);
    now.cooling = max((MATERIAL_MEMORY * now.cooling + material.z) / (MATERIAL_MEMORY + material.x), 0.0);
    now.shift += best_shift(atomicLoad(&best) & 0xffffu) / p.gap;
    for (var k = thread; k < now.count; k += GROUP) {
        if carry(now, slot_of(now, k)) {
            atomicMax(&oldest, now.count - k);
        }
    }
    workgroupBarrier();
    storageBarrier();
    if thread == 0u {
        now.first = slot_of(now, now.count - atomicLoad(&oldest));
        now.count = atomicLoad(&oldest);
        now.born = 0u;
        scene[0] = now;
    }
}
