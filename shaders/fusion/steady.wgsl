// A long exposure: the mean rate between the first and last spikes of some words. A thread owns a pixel.
//!include scan

struct Steady {
    grid: Grid,
    ring: Ring,
    rows: vec2u,
    count: u32,
    frames: u32,
}

@group(0) @binding(0) var<uniform> p: Steady;
@group(0) @binding(1) var<storage> words: array<u32>;
@group(0) @binding(2) var<storage, read_write> mosaics: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    var spikes = 0u;
    var first = NEVER;
    var last = -NEVER;
    for (var k = 0; k < i32(p.count); k++) {
        let word = words[in_ring(p.ring, u32(k), pixel)];
        spikes += countOneBits(word);
        first = min(first, first_spike(word, NEVER) + 32 * k);
        last = max(last, last_spike(word, -2 * NEVER) + 32 * k);
    }
    mosaics[pixel] = select(f32(spikes) / f32(p.frames), f32(spikes - 1u) / f32(last - first), spikes >= 2u);
}
