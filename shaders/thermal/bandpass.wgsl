// How much warmer each pixel of a half-size plane is than a ring about it. A thread owns a pixel.

struct Bandpass {
    grid: Grid,
}

@group(0) @binding(0) var<uniform> p: Bandpass;
@group(0) @binding(1) var<storage> half: array<f32>;
@group(0) @binding(2) var<storage, read_write> response: array<f32>;

// The sum of the pixels at an offset and at its three quarter turns.
fn four(centre: vec2i, dx: i32, dy: i32) -> f32 {
    let x = centre.x;
    let y = centre.y;
    return half[mirrored(p.grid, x + dx, y + dy)] + half[mirrored(p.grid, x - dy, y + dx)]
        + half[mirrored(p.grid, x - dx, y - dy)] + half[mirrored(p.grid, x + dy, y - dx)];
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let at = vec2i(id.xy);
    let sum = 4.0 * half[mirrored(p.grid, at.x, at.y)] + four(at, 1, 1) + 2.0 * (four(at, 1, 0) - four(at, 3, 0) - four(at, 2, 2));
    response[id.y * p.grid.stride + id.x] = sum / 16.0;
}
