// One Jacobi step on the equations of `linearise`. A thread owns a pixel.
// `next` holds the step before `flow`, and moving away from that speeds the solve up.

struct Relax {
    grid: Grid,
    rows: vec2u,
    momentum: f32,
}

@group(0) @binding(0) var<uniform> p: Relax;
@group(0) @binding(1) var<storage> system: array<f32>;
@group(0) @binding(2) var<storage> flow: array<f32>;
@group(0) @binding(3) var<storage, read_write> next: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    let plane = p.grid.plane;
    var pull = vec3f(0.0);
    var offsets = array(vec2i(-1, 0), vec2i(1, 0), vec2i(0, -1), vec2i(0, 1));
    for (var k = 0; k < 4; k++) {
        let at = mirrored(p.grid, i32(id.x) + offsets[k].x, i32(y) + offsets[k].y);
        pull += min(system[5u * plane + pixel], system[5u * plane + at]) * vec3f(flow[at], flow[plane + at], 1.0);
    }
    let diagonal = vec2f(system[pixel], system[2u * plane + pixel]) + pull.z;
    let coupling = system[plane + pixel];
    let b = vec2f(system[3u * plane + pixel], system[4u * plane + pixel]) + pull.xy;
    var solved = (diagonal.yx * b - coupling * b.yx) / (diagonal.x * diagonal.y - coupling * coupling);
    if p.momentum != 0.0 {
        solved += p.momentum * (solved - vec2f(next[pixel], next[plane + pixel]));
    }
    next[pixel] = solved.x;
    next[plane + pixel] = solved.y;
}
