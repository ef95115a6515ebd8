// Scores each shift of the whole scene from where its motion predicts, by the response at the youngest dots.
// A thread owns a shift, in half-size pixels.
//!include dots

struct Align {
    grid: Grid,
    half: Grid,
    // Shifts along an axis: a multiple of 16, with no shift at the middle.
    side: u32,
    gap: f32,
}

const VOTERS: u32 = 64;
// A dot whose response is this many times the noise has half a vote.
const HALF_VOTE: f32 = 3.0;
// A shift this long scores half, so that the nearest of equal matches wins.
const FAR: f32 = 50.0;

@group(0) @binding(0) var<uniform> p: Align;
@group(0) @binding(1) var<storage> response: array<f32>;
@group(0) @binding(2) var<storage> scene: array<Scene>;
@group(0) @binding(3) var<storage> blobs: array<Blob>;
@group(0) @binding(4) var<storage> dots: array<Dot>;
@group(0) @binding(5) var<storage, read_write> scores: array<f32>;

// Each has its half-size pixel, the response that it should have there, and its vote.
var<workgroup> voters: array<vec4f, VOTERS>;

fn voter(k: u32) -> vec4f {
    let now = scene[0];
    let slot = slot_of(now, now.count - 1u - k);
    let blob = blobs[slot];
    if k < now.count && blob.peak > 0.0 {
        let place = blob.place + p.gap * (motion_at(now, p.grid, blob.place) + dots[slot].parallax);
        let expected = blob.peak * response_to(size_of(blob));
        if margin(p.grid, blob.place) >= 0.0 {
            return vec4f(floor(0.5 * place + 0.25), expected, expected / (expected + HALF_VOTE * now.noise));
        }
    }
    return vec4f(0.0, 0.0, 1.0, 0.0);
}

@compute @workgroup_size(16, 4)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    voters[thread] = voter(thread);
    workgroupBarrier();
    let shift = vec2i(id.xy) - i32(p.side / 2u);
    var score = 0.0;
    var votes = 1e-9;
    for (var k = 0u; k < VOTERS; k++) {
        let at = vec2i(voters[k].xy) + shift;
        let found = max(response[mirrored(p.half, at.x, at.y)], 0.0);
        score += voters[k].w * found / (found + voters[k].z);
        votes += voters[k].w;
    }
    scores[id.y * p.side + id.x] = score / (votes * (1.0 + length(vec2f(shift)) / FAR));
}
