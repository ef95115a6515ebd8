// What the sensor would see of an image: each pixel's own colour. A thread owns a pixel.

struct Sense {
    grid: Grid,
    out: Ring,
    // Floats in a row of the image.
    row: u32,
    channels: u32,
    red: u32,
}

@group(0) @binding(0) var<uniform> p: Sense;
@group(0) @binding(1) var<storage> image: array<f32>;
@group(0) @binding(2) var<storage, read_write> mosaics: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let channel = min((1u + (site(id.x, id.y) ^ p.red)) / 2u, p.channels - 1u);
    mosaics[in_ring(p.out, 0u, id.y * p.grid.stride + id.x)] = image[id.y * p.row + min(id.x, p.grid.width - 1u) * p.channels + channel];
}
