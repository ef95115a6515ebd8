// TFI or TFP straight into output images, with no planes between. A thread owns four pixels of one image.
//!include count
//!include by_colour
//!include store

struct Direct {
    grid: Grid,
    ring: Ring,
    display: Display,
    first: i32,
    step: i32,
    count: u32,
    // 0 for TFI.
    window: i32,
    end: i32,
    // The site of the red pixel.
    red: u32,
    first_image: u32,
}

@group(0) @binding(0) var<uniform> p: Direct;
@group(0) @binding(1) var<storage> words: array<u32>;
@group(0) @binding(2) var<storage> pairs: array<u32>;
@group(0) @binding(3) var<storage, read_write> images: array<u32>;

fn rate(pixel: u32, frame: i32) -> f32 {
    if p.window != 0 {
        return window_rate(pixel, frame);
    }
    return rate_at(words[in_ring(p.ring, 0u, pixel)], pairs[pixel], frame);
}

fn column(x: i32, y: i32, frame: i32) -> vec3f {
    let at = vec3u(mirrored(p.grid, x, y - 1), mirrored(p.grid, x, y), mirrored(p.grid, x, y + 1));
    return vec3f(rate(at.x, frame), rate(at.y, frame), rate(at.z, frame));
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if 4u * id.x >= p.grid.width || id.y >= p.grid.height {
        return;
    }
    let x = 4 * i32(id.x);
    let y = i32(id.y);
    let frame = p.first + i32(id.z) * p.step;
    let place = vec3u(id.xy, p.first_image + id.z);
    if p.display.channels == 1u {
        let at = id.y * p.grid.stride + 4u * id.x;
        store_grey(place, vec4f(rate(at, frame), rate(at + 1u, frame), rate(at + 2u, frame), rate(at + 3u, frame)));
        return;
    }
    var near = mat3x3f(vec3f(0.0), column(x - 1, y, frame), column(x, y, frame));
    var quad: mat4x3f;
    for (var k = 0; k < 4; k++) {
        near = mat3x3f(near[1], near[2], column(x + k + 1, y, frame));
        quad[k] = by_colour(site(u32(k), id.y) ^ p.red, near);
    }
    let colours = transpose(quad);
    store_colour(place, colours[0], colours[1], colours[2]);
}
