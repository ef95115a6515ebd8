// Pulls the second image back along a flow, bilinearly. A thread owns a pixel.
//!include second_image

struct Warp {
    grid: Grid,
}

@group(0) @binding(0) var<uniform> p: Warp;
@group(0) @binding(1) var<storage> second: array<f32>;
@group(0) @binding(2) var<storage> flow: array<f32>;
@group(0) @binding(3) var<storage, read_write> warped: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let pixel = id.y * p.grid.stride + id.x;
    warped[pixel] = sample_second(vec2f(id.xy) + vec2f(flow[pixel], flow[p.grid.plane + pixel]));
}
