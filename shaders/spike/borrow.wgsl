// Colours from the sums of `follow`, and from nearby pixels where no moment supplied them. A thread owns a pixel.
//!include bilinear_fill

struct Borrow {
    grid: Grid,
    red: u32,
    // 1, or 0 to leave such colours black.
    fill: f32,
}

@group(0) @binding(0) var<uniform> p: Borrow;
@group(0) @binding(1) var<storage> sums: array<f32>;
@group(0) @binding(2) var<storage> mosaic: array<f32>;
@group(0) @binding(3) var<storage, read_write> planes: array<f32>;

// The weight of the fill. Blending it in, unlike a threshold, leaves no step for rounding to fall either side of.
const FILL_WEIGHT: f32 = 0.02;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let fill = bilinear_fill(0u, i32(id.x), i32(id.y)) * (p.fill * FILL_WEIGHT);
    for (var channel = 0u; channel < 3u; channel++) {
        let at = channel * p.grid.plane + id.y * p.grid.stride + id.x;
        planes[at] = (sums[at] + fill[channel]) / (sums[3u * p.grid.plane + at] + FILL_WEIGHT);
    }
}
