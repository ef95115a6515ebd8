// Exposures: the charge that a pixel gathers in four frames. A thread owns a pixel in some exposures of a word.
// Between spikes, the charge follows a cubic through the neighbouring intervals.
//!include scan

struct Charge {
    grid: Grid,
    ring: Ring,
    rows: vec2u,
    // The first exposure's opening frame, and the recording's end, from the word's start.
    first: i32,
    end: i32,
    count: u32,
}

@group(0) @binding(0) var<uniform> p: Charge;
@group(0) @binding(1) var<storage> words: array<u32>;
@group(0) @binding(2) var<storage> pairs: array<u32>;
@group(0) @binding(3) var<storage, read_write> mosaics: array<f32>;

// How far the charge bends away from a straight line.
const BEND: f32 = 1.2;
// Undoes some of the smear within an interval, by overstating each change of rate.
const SHARPEN: f32 = 0.3;
// Frames by which intervals must differ to count: a steady rate alternates between two lengths.
const JITTER: f32 = 0.67;
// Frames in two intervals at which sharpening has half its strength. Short intervals smear little.
const SOFTEN: f32 = 3.4;

// How much to bend and to sharpen at the spike between two intervals.
fn lengthening(earlier: f32, later: f32) -> vec2f {
    let change = later - earlier - clamp(later - earlier, -JITTER, JITTER);
    return change * vec2f(BEND, SHARPEN) / (earlier + later + vec2f(0.0, SOFTEN));
}

// In spikes since the word's start. A spike in frame s happens at time s + 1.
fn charge_at(word: u32, near: vec2i, far: vec2i, time: i32) -> f32 {
    let earlier = word & frames_below(time);
    let later = word & ~frames_below(time);
    let last = last_spike(earlier, near.x);
    let next = first_spike(later, near.y);
    let before = last_spike(earlier & ~(1u << u32(last & 31)), select(near.x, far.x, earlier == 0u));
    let after = first_spike(later & (later - 1u), select(near.y, far.y, later == 0u));

    let interval = f32(next - last);
    let z = f32(time - 1 - last) / interval;
    let slowing = mix(lengthening(f32(last - before), interval), lengthening(interval, f32(after - next)), z);
    return f32(countOneBits(earlier)) + z + (z - z * z) * slowing.x + slowing.y;
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    let word = words[in_ring(p.ring, 0u, pixel)];
    let near = unpack_pair(pairs[pixel - p.ring.skipped]);
    let far = unpack_pair(pairs[pixel - p.ring.skipped + p.ring.plane]);
    // One call for every time, so that rounding doesn't depend on where a batch starts.
    var opening = 0.0;
    for (var k = 0; k <= i32(p.count); k++) {
        let time = min(p.first + 4 * k, p.end);
        let charge = charge_at(word, near, far, time);
        if k > 0 {
            mosaics[u32(k - 1) * p.grid.plane + pixel] = (charge - opening) / f32(time - p.first - 4 * (k - 1));
        }
        opening = charge;
    }
}
