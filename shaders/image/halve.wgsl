// The next level of a pyramid, under [1, 3, 3, 1] / 8. A thread owns a pixel of one half-size plane.

struct Halve {
    grid: Grid,
    source: Grid,
    ring: Ring,
    out: Ring,
    count: u32,
    // Whether to take the square root.
    root: u32,
}

@group(0) @binding(0) var<uniform> p: Halve;
@group(0) @binding(1) var<storage> full: array<f32>;
@group(0) @binding(2) var<storage, read_write> half: array<f32>;

fn row(plane: u32, x: i32, y: i32) -> f32 {
    let start = plane + mirror(y, p.source.height) * p.source.stride;
    let inner = full[start + mirror(x, p.source.width)] + full[start + mirror(x + 1, p.source.width)];
    return 3.0 * inner + full[start + mirror(x - 1, p.source.width)] + full[start + mirror(x + 2, p.source.width)];
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let x = 2 * i32(id.x);
    let y = 2 * i32(id.y);
    let plane = in_ring(p.ring, id.z, 0u);
    let mean = (3.0 * (row(plane, x, y) + row(plane, x, y + 1)) + row(plane, x, y - 1) + row(plane, x, y + 2)) / 64.0;
    half[in_ring(p.out, id.z, id.y * p.grid.stride + id.x)] = select(mean, sqrt(max(mean, 0.0)), p.root != 0u);
}
