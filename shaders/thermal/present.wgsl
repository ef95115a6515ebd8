// The three inputs of the `net` reversal: the frame on the network's scale, the heatmap, and a constant.
// A thread owns a pixel.

struct Present {
    grid: Grid,
    gain: f32,
    offset: f32,
    constant: f32,
}

// Beyond this the network has seen nothing, and f16 might overflow.
const LARGEST: f32 = 4.0;

@group(0) @binding(0) var<uniform> p: Present;
@group(0) @binding(1) var<storage> frame: array<f32>;
@group(0) @binding(2) var<storage> heatmap: array<f32>;
@group(0) @binding(3) var<storage, read_write> planes: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let pixel = id.y * p.grid.stride + id.x;
    planes[pixel] = clamp(frame[pixel] * p.gain + p.offset, -LARGEST, LARGEST);
    planes[p.grid.plane + pixel] = heatmap[pixel];
    planes[2u * p.grid.plane + pixel] = p.constant;
}
