// Blends the motions of the four patches that cover a pixel, by how well each fits it. A thread owns a pixel.
//!include second_image

struct Densify {
    grid: Grid,
    tiles: Grid,
    // Differences below this count as equally good.
    noise: f32,
}

@group(0) @binding(0) var<uniform> p: Densify;
@group(0) @binding(1) var<storage> first: array<f32>;
@group(0) @binding(2) var<storage> second: array<f32>;
@group(0) @binding(3) var<storage> found: array<f32>;
@group(0) @binding(4) var<storage, read_write> flow: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let pixel = id.y * p.grid.stride + id.x;
    var total = vec3f(0.0);
    for (var k = 0; k < 4; k++) {
        let tile = ((vec2i(id.xy) - 2) >> vec2u(2u)) + vec2i(k % 2, k / 2);
        let at = mirrored(p.tiles, tile.x, tile.y);
        let motion = vec2f(found[at], found[p.tiles.plane + at]);
        total += vec3f(motion, 1.0) / max(abs(sample_second(vec2f(id.xy) + motion) - first[pixel]), p.noise);
    }
    flow[pixel] = total.x / total.z;
    flow[p.grid.plane + pixel] = total.y / total.z;
}
