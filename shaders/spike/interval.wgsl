// TFI: one over the interval around each of some frames of a word. A thread owns a pixel in all of them.
//!include scan

struct Interval {
    grid: Grid,
    ring: Ring,
    out: Ring,
    rows: vec2u,
    first: i32,
    step: i32,
    count: u32,
}

@group(0) @binding(0) var<uniform> p: Interval;
@group(0) @binding(1) var<storage> words: array<u32>;
@group(0) @binding(2) var<storage> pairs: array<u32>;
@group(0) @binding(3) var<storage, read_write> rates: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    let word = words[in_ring(p.ring, 0u, pixel)];
    let pair = pairs[pixel - p.ring.skipped];
    for (var k = 0u; k < p.count; k++) {
        rates[in_ring(p.out, k, pixel)] = rate_at(word, pair, p.first + i32(k) * p.step);
    }
}
