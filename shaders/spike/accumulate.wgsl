// TFP: the mean of the bits in a window around each of some frames. A thread owns a pixel in all of them.
//!include count

struct Accumulate {
    grid: Grid,
    ring: Ring,
    out: Ring,
    rows: vec2u,
    first: i32,
    step: i32,
    count: u32,
    window: i32,
    end: i32,
}

@group(0) @binding(0) var<uniform> p: Accumulate;
@group(0) @binding(1) var<storage> words: array<u32>;
@group(0) @binding(2) var<storage, read_write> rates: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    for (var k = 0u; k < p.count; k++) {
        rates[in_ring(p.out, k, pixel)] = window_rate(pixel, p.first + i32(k) * p.step);
    }
}
