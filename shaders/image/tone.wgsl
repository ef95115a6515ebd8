// Tone mapping of planes, one for each channel, into output images. A thread owns four pixels of one image.
//!include store

struct Tone {
    grid: Grid,
    display: Display,
    count: u32,
    first_image: u32,
}

@group(0) @binding(0) var<uniform> p: Tone;
@group(0) @binding(1) var<storage> planes: array<f32>;
@group(0) @binding(2) var<storage, read_write> images: array<u32>;

fn quad(at: u32) -> vec4f {
    return vec4f(planes[at], planes[at + 1u], planes[at + 2u], planes[at + 3u]);
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if 4u * id.x >= p.grid.width || id.y >= p.grid.height {
        return;
    }
    let at = id.z * p.display.channels * p.grid.plane + id.y * p.grid.stride + 4u * id.x;
    let place = vec3u(id.xy, p.first_image + id.z);
    if p.display.channels == 1u {
        store_grey(place, quad(at));
    } else {
        store_colour(place, quad(at), quad(at + p.grid.plane), quad(at + 2u * p.grid.plane));
    }
}
