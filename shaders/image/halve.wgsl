// The next level of a pyramid, under [1, 3, 3, 1] / 8. A thread owns a pixel of the half-size plane.

struct Halve {
    grid: Grid,
    source: Grid,
}

@group(0) @binding(0) var<uniform> p: Halve;
@group(0) @binding(1) var<storage> full: array<f32>;
@group(0) @binding(2) var<storage, read_write> half: array<f32>;

fn row(x: i32, y: i32) -> f32 {
    let inner = full[mirrored(p.source, x, y)] + full[mirrored(p.source, x + 1, y)];
    return 3.0 * inner + full[mirrored(p.source, x - 1, y)] + full[mirrored(p.source, x + 2, y)];
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let x = 2 * i32(id.x);
    let y = 2 * i32(id.y);
    half[id.y * p.grid.stride + id.x] = (3.0 * (row(x, y) + row(x, y + 1)) + row(x, y - 1) + row(x, y + 2)) / 64.0;
}
