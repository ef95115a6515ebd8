// What flow is estimated on: a mosaic's brightness or one of its colours, under a 3x3 tent. A thread owns a pixel.
// The square root evens out the noise, and lets one setting serve bright and dim scenes.

struct View {
    grid: Grid,
    // By site.
    gains: vec4f,
}

@group(0) @binding(0) var<uniform> p: View;
@group(0) @binding(1) var<storage> mosaic: array<f32>;
@group(0) @binding(2) var<storage, read_write> view: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    var total = 0.0;
    for (var dy = -1; dy <= 1; dy++) {
        for (var dx = -1; dx <= 1; dx++) {
            let at = vec2i(id.xy) + vec2i(dx, dy);
            let weight = f32((2 - abs(dx)) * (2 - abs(dy))) * p.gains[site(u32(at.x), u32(at.y))];
            total += weight * mosaic[mirrored(p.grid, at.x, at.y)];
        }
    }
    view[id.y * p.grid.stride + id.x] = sqrt(total / 16.0);
}
