// Lucas-Kanade for each tracked dot at one level of two pyramids, blind to an offset between them.
// A workgroup takes a dot at a time.
//!include dots
//!include sum
//!include window

struct Follow {
    full: Grid,
    grid: Grid,
    // Full-size pixels in one of this level's.
    pitch: f32,
    // Whether this is the smallest level, which starts from the scene's motion in so many frames.
    smallest: u32,
    head_start: f32,
    // A squared step, in this level's pixels, that ends the search.
    converged: f32,
}

const STEPS: u32 = 10;

@group(0) @binding(0) var<uniform> p: Follow;
@group(0) @binding(1) var<storage> earlier: array<f32>;
@group(0) @binding(2) var<storage> later: array<f32>;
@group(0) @binding(3) var<storage> scene: array<Scene>;
@group(0) @binding(4) var<storage> blobs: array<Blob>;
@group(0) @binding(5) var<storage, read_write> dots: array<Dot>;

var<workgroup> taken: Dot;

fn earlier_at(place: vec2f, thread: u32) -> f32 {
    let t = window_taps(p.grid, place, thread);
    return dot(t.weights, vec4f(earlier[t.indices.x], earlier[t.indices.y], earlier[t.indices.z], earlier[t.indices.w]));
}

fn later_at(place: vec2f, thread: u32) -> f32 {
    let t = window_taps(p.grid, place, thread);
    return dot(t.weights, vec4f(later[t.indices.x], later[t.indices.y], later[t.indices.z], later[t.indices.w]));
}

fn flow_from(place: vec2f, start: vec2f, thread: u32) -> vec2f {
    let own = earlier_at(place, thread);
    let across = earlier_at(place + vec2f(1.0, 0.0), thread) - earlier_at(place - vec2f(1.0, 0.0), thread);
    let down = earlier_at(place + vec2f(0.0, 1.0), thread) - earlier_at(place - vec2f(0.0, 1.0), thread);
    let raw = 0.5 * vec2f(across, down);
    let mean = sum_over_group(thread, mat2x4f(vec4f(raw, 0.0, 0.0), vec4f(0.0)))[0].xy / f32(WINDOW * WINDOW);
    let slope = in_window(thread) * (raw - mean);
    let h = sum_over_group(thread, mat2x4f(vec4f(products(slope), 0.0), vec4f(0.0)))[0];
    let spread = h.x * h.y - h.z * h.z;
    var flow = start;
    for (var k = 0u; k < STEPS && spread > 1e-3 * (h.x + h.y) * (h.x + h.y); k++) {
        let b = sum_over_group(thread, mat2x4f(vec4f(slope * (own - later_at(place + flow, thread)), 0.0, 0.0), vec4f(0.0)))[0];
        let step = clamp(vec2f(h.y * b.x - h.z * b.y, h.x * b.y - h.z * b.x) / spread, vec2f(-2.0), vec2f(2.0));
        flow += step;
        if squared(step) < p.converged {
            break;
        }
    }
    return flow;
}

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var k = group.x; k < scene[0].count; k += DOT_GROUPS) {
        let slot = slot_of(scene[0], k);
        if thread == 0u {
            taken = dots[slot];
        }
        let own = workgroupUniformLoad(&taken);
        if blobs[slot].peak > 0.0 && own.looks > 0.0 && own.standing == TRACKED {
            let start = select(own.flow, p.head_start * motion_at(scene[0], p.full, own.followed), p.smallest != 0u);
            let flow = flow_from((own.followed + 0.5) / p.pitch - 0.5, start / p.pitch, thread);
            if thread == 0u {
                dots[slot].flow = p.pitch * flow;
            }
        }
    }
}
