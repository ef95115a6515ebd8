// Correlates each tracked dot's 15x15 patch with its first, and writes what the host reads: the scene, and for each
// slot a place, the ZNCC and a contrast. A workgroup takes a dot at a time.
//!include dots
//!include sum
//!include window

struct Report {
    grid: Grid,
    // Whether places are Lucas-Kanade's, and not the blobs'.
    followed: u32,
}

// Words before the slots' entries. They hold the scene's noise, spread, cooling, first, count and born.
const HEADER: u32 = 8;
// Contrasts that say why a dot has no sighting.
const UNSURE: f32 = 0.0;
const UNTRACKED: f32 = -1.0;
// Lucas-Kanade's tracks end at this correlation.
const LEAST_ZNCC: f32 = 0.75;
// A blob's place is given while its variance is below the first, and below the second from this frame alone.
const MOST_DOUBT: f32 = 0.075;
const MOST_OWN_DOUBT: f32 = 0.6;

@group(0) @binding(0) var<uniform> p: Report;
@group(0) @binding(1) var<storage> frame: array<f32>;
@group(0) @binding(2) var<storage> scene: array<Scene>;
@group(0) @binding(3) var<storage> blobs: array<Blob>;
@group(0) @binding(4) var<storage, read_write> dots: array<Dot>;
// Each dot's first patch, with a mean of 0 and a length of 1.
@group(0) @binding(5) var<storage, read_write> patches: array<f32>;
@group(0) @binding(6) var<storage, read_write> entries: array<u32>;

var<workgroup> taken: Dot;

fn correlate(slot: u32, place: vec2f, is_first: bool, thread: u32) -> f32 {
    let t = window_taps(p.grid, place, thread);
    let raw = dot(t.weights, vec4f(frame[t.indices.x], frame[t.indices.y], frame[t.indices.z], frame[t.indices.w]));
    let mean = sum_over_group(thread, mat2x4f(vec4f(raw, 0.0, 0.0, 0.0), vec4f(0.0)))[0].x / f32(WINDOW * WINDOW);
    let own = in_window(thread) * (raw - mean);
    let first = select(patches[slot * GROUP + thread], 0.0, is_first);
    let sums = sum_over_group(thread, mat2x4f(vec4f(own * own, own * first, 0.0, 0.0), vec4f(0.0)))[0];
    let scale = inverseSqrt(max(sums.x, 1e-12));
    if is_first {
        patches[slot * GROUP + thread] = own * scale;
    }
    return select(sums.y * scale, 1.0, is_first);
}

fn is_sure(blob: Blob, own: Dot) -> bool {
    return own.information > 1.0 / MOST_OWN_DOUBT && own.information + 1.0 / own.place_doubt > 1.0 / MOST_DOUBT
        && squared(own.offset) < 0.25 + 4.0 / own.information && margin(p.grid, blob.place) > sqrt(size_of(blob));
}

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let now = scene[0];
    if group.x == 0u && thread < 3u {
        entries[thread] = bitcast<u32>(vec3f(now.noise, now.spread, now.cooling)[thread]);
        entries[3u + thread] = vec3u(now.first, now.count, now.born)[thread];
    }
    for (var k = group.x; k < now.count; k += DOT_GROUPS) {
        let slot = slot_of(now, k);
        if thread == 0u {
            taken = dots[slot];
        }
        let own = workgroupUniformLoad(&taken);
        let blob = blobs[slot];
        var entry = vec4f(blob.place, 0.0, UNTRACKED);
        if blob.peak > 0.0 && own.standing == TRACKED {
            let is_first = own.looks == 0.0;
            let place = select(blob.place, own.followed + own.flow, p.followed != 0u && !is_first);
            let sure = p.followed != 0u || is_sure(blob, own);
            entry = vec4f(place, 0.0, UNSURE);
            if sure || is_first {
                entry.z = correlate(slot, place, is_first, thread);
            }
            let lost = p.followed != 0u && (entry.z <= LEAST_ZNCC || margin(p.grid, place) < 2.0 || (is_first && !is_sure(blob, own)));
            entry.w = select(UNSURE, own.contrast, sure && !lost);
            if thread == 0u {
                dots[slot].followed = place;
                dots[slot].standing = select(TRACKED, LOST, lost);
            }
        }
        if thread < 4u {
            entries[HEADER + 4u * slot + thread] = bitcast<u32>(entry[thread]);
        }
    }
}
