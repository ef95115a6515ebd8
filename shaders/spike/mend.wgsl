// Replaces stuck pixels from working ones of their colour in their row. A thread owns a stuck pixel in some planes.
// `stuck` has each one's index, and those of its nearest neighbours to the left and right, the nearer first.

struct Mend {
    ring: Ring,
    // The part of `stuck` that is in the band.
    entries: vec2u,
    count: u32,
    // Whether the planes are rates, to be averaged, or words of spikes, to be copied.
    averages: u32,
}

@group(0) @binding(0) var<uniform> p: Mend;
@group(0) @binding(1) var<storage> stuck: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> planes: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if p.entries.x + id.x >= p.entries.y {
        return;
    }
    for (var k = 0u; k < p.count; k++) {
        let at = in_ring(p.ring, k, 0u) + stuck[p.entries.x + id.x];
        let mean = 0.5 * (bitcast<f32>(planes[at.y]) + bitcast<f32>(planes[at.z]));
        planes[at.x] = select(planes[at.y], bitcast<u32>(mean), p.averages != 0u);
    }
}
