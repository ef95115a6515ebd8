// Takes the sensor's gain and dark current out of rates. A thread owns a pixel in some planes.
//!include correction

struct Correct {
    grid: Grid,
    ring: Ring,
    rows: vec2u,
    count: u32,
}

@group(0) @binding(0) var<uniform> p: Correct;
@group(0) @binding(1) var<storage> corrections: array<u32>;
@group(0) @binding(2) var<storage, read_write> rates: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    for (var k = 0u; k < p.count; k++) {
        let at = in_ring(p.ring, k, pixel);
        rates[at] = corrected(rates[at], corrections[pixel]);
    }
}
