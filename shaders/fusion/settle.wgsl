// Solves for each cell's motion from the evidence of the 5x5 cells that move like it. A thread owns a cell.

struct Settle {
    cells: Grid,
    out: Ring,
    count: u32,
}

@group(0) @binding(0) var<uniform> p: Settle;
@group(0) @binding(1) var<storage> evidence: array<f32>;
@group(0) @binding(2) var<storage, read_write> motions: array<f32>;

// How firmly v and u are held to the neighbours' mean, against the evidence.
const STIFFNESS: f32 = 36.0;
const BEND_STIFFNESS: f32 = 500.0;
// Without evidence, a bend fades.
const BEND_KEPT: f32 = 0.9;
// The difference in speed at which a neighbour counts for a quarter.
const KINSHIP: f32 = 0.05;
// How a neighbour counts for less with distance.
const FALLOFF: f32 = 0.14;

fn four_from(at: u32, plane: u32) -> vec4f {
    let planes = at + (plane + vec4u(0u, 1u, 2u, 3u)) * p.cells.plane;
    return vec4f(evidence[planes.x], evidence[planes.y], evidence[planes.z], evidence[planes.w]);
}

fn solve(h: vec3f, better: vec2f, prior: vec2f, stiffness: f32) -> vec2f {
    let diagonal = h.xz + stiffness;
    let b = better + prior * stiffness;
    return (diagonal.yx * b - h.y * b.yx) / (diagonal.x * diagonal.y - h.y * h.y);
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.cells.stride || id.y >= p.cells.height {
        return;
    }
    let start = id.z * 11u * p.cells.plane;
    let own = four_from(start + mirrored(p.cells, i32(id.x), i32(id.y)), 0u).xy;
    var sums = mat3x4f();
    var total = 0.0;
    for (var dy = -2; dy <= 2; dy++) {
        for (var dx = -2; dx <= 2; dx++) {
            let at = start + mirrored(p.cells, i32(id.x) + dx, i32(id.y) + dy);
            let near = mat3x4f(four_from(at, 0u), four_from(at, 4u), four_from(at, 7u));
            let apart = (near[0].xy - own) / KINSHIP;
            let distance = 1.0 + dot(apart, apart);
            let weight = 1.0 / ((1.0 + FALLOFF * f32(dx * dx + dy * dy)) * distance * distance);
            sums += near * weight;
            total += weight;
        }
    }
    sums *= 1.0 / total;
    let motion = vec4f(
        solve(sums[1].xyz, sums[2].xy, sums[0].xy, STIFFNESS),
        solve(sums[1].xyz, sums[2].zw, sums[0].zw * BEND_KEPT, BEND_STIFFNESS),
    );
    for (var k = 0u; k < 4u; k++) {
        motions[in_ring(p.out, id.z, k * p.cells.plane + id.y * p.cells.stride + id.x)] = motion[k];
    }
}
