// Bilinear demosaicing of mosaics into output images. A thread owns four pixels of one image.
//!include bilinear_fill
//!include store

struct Bayer {
    grid: Grid,
    display: Display,
    count: u32,
    // The site of the red pixel.
    red: u32,
    first_image: u32,
}

@group(0) @binding(0) var<uniform> p: Bayer;
@group(0) @binding(1) var<storage> mosaic: array<f32>;
@group(0) @binding(2) var<storage, read_write> images: array<u32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if 4u * id.x >= p.grid.width || id.y >= p.grid.height {
        return;
    }
    let plane = id.z * p.grid.plane;
    let x = 4 * i32(id.x);
    let y = i32(id.y);
    let quad = transpose(mat4x3f(
        bilinear_fill(plane, x, y),
        bilinear_fill(plane, x + 1, y),
        bilinear_fill(plane, x + 2, y),
        bilinear_fill(plane, x + 3, y),
    ));
    store_colour(vec3u(id.xy, p.first_image + id.z), quad[0], quad[1], quad[2]);
}
