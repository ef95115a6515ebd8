// Packs planes of red, green and blue, or the first as grey, into a keyframe. A thread owns a pixel.
//!include packed

struct Repack {
    grid: Grid,
    out: Ring,
    channels: u32,
}

@group(0) @binding(0) var<uniform> p: Repack;
@group(0) @binding(1) var<storage> planes: array<f32>;
@group(0) @binding(2) var<storage, read_write> keyframes: array<u32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let pixel = id.y * p.grid.stride + id.x;
    let colour = vec3f(planes[pixel], planes[p.grid.plane + pixel], planes[2u * p.grid.plane + pixel]);
    keyframes[in_ring(p.out, 0u, pixel)] = pack(colour, p.channels);
}
