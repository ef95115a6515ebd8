// The mean of consecutive planes of a ring. A thread owns a pixel.

struct Mean {
    grid: Grid,
    ring: Ring,
    rows: vec2u,
    count: u32,
}

@group(0) @binding(0) var<uniform> p: Mean;
@group(0) @binding(1) var<storage> rates: array<f32>;
@group(0) @binding(2) var<storage, read_write> mean: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    var total = 0.0;
    for (var k = 0u; k < p.count; k++) {
        total += rates[in_ring(p.ring, k, pixel)];
    }
    mean[pixel] = total / f32(p.count);
}
