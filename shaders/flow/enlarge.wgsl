// Brings a flow from a pyramid level to full size, and adds a share of it to another. A thread owns a pixel.
//!include cell

struct Enlarge {
    grid: Grid,
    source: Grid,
    // Full-size pixels in one of the source's.
    factor: f32,
    share: f32,
    // Whether to start from zero.
    fresh: u32,
}

@group(0) @binding(0) var<uniform> p: Enlarge;
@group(0) @binding(1) var<storage> small: array<f32>;
@group(0) @binding(2) var<storage, read_write> flow: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let cell = cell_at(p.source, (vec2f(id.xy) + 0.5) / p.factor - 0.5);
    for (var axis = 0u; axis < 2u; axis++) {
        let at = axis * p.source.plane + cell.indices;
        let motion = blend(cell, vec4f(small[at.x], small[at.y], small[at.z], small[at.w]));
        let pixel = axis * p.grid.plane + id.y * p.grid.stride + id.x;
        flow[pixel] = motion * (p.factor * p.share) + select(flow[pixel], 0.0, p.fresh != 0u);
    }
}
