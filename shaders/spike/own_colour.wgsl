// Each pixel's own colour from the sums of `follow`, which its own frame always supplies. A thread owns a pixel.

struct OwnColour {
    grid: Grid,
    channels: u32,
    red: u32,
}

@group(0) @binding(0) var<uniform> p: OwnColour;
@group(0) @binding(1) var<storage> sums: array<f32>;
@group(0) @binding(2) var<storage, read_write> mosaic: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let pixel = id.y * p.grid.stride + id.x;
    let at = min(countOneBits(site(id.x, id.y) ^ p.red), p.channels - 1u) * p.grid.plane + pixel;
    mosaic[pixel] = sums[at] / max(sums[p.channels * p.grid.plane + at], 1e-6);
}
