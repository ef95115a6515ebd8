// Demosaics exposures by their hues, and packs each pixel into a word. A thread owns a pixel of one exposure.
// `sensed` is the exposures as the sensor saw them, and `mosaic` their hues.
//!include bilinear_fill
//!include packed

struct Expose {
    grid: Grid,
    out: Ring,
    rows: vec2u,
    count: u32,
    channels: u32,
    red: u32,
}

@group(0) @binding(0) var<uniform> p: Expose;
@group(0) @binding(1) var<storage> sensed: array<f32>;
@group(0) @binding(2) var<storage> mosaic: array<f32>;
@group(0) @binding(3) var<storage, read_write> exposures: array<u32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    var colour = vec3f(sensed[id.z * p.grid.plane + pixel]);
    if p.channels != 1u {
        let hues = bilinear_fill(id.z * p.grid.plane, i32(id.x), i32(y));
        let to_green = select(mosaic[id.z * p.grid.plane + pixel], 0.0, is_green(site(id.x, y) ^ p.red));
        colour = colour + to_green - vec3f(hues.x, 0.0, hues.z);
    }
    exposures[in_ring(p.out, id.z, pixel)] = pack(colour, p.channels);
}
