// Flow-guided warping: sums frames along the motion, each colour apart. A thread owns a pixel.
// `sums` has a plane of totals for each channel, and then a plane of weights for each.
//!include cell

struct Follow {
    grid: Grid,
    ring: Ring,
    rows: vec2u,
    count: u32,
    // The ring's plane k is sampled `start` + k `step` times the flow away.
    start: f32,
    step: f32,
    channels: u32,
    red: u32,
    // Whether to start the sums from zero.
    fresh: u32,
}

@group(0) @binding(0) var<uniform> p: Follow;
@group(0) @binding(1) var<storage> rates: array<f32>;
@group(0) @binding(2) var<storage> flow: array<f32>;
@group(0) @binding(3) var<storage, read_write> sums: array<f32>;

// Samples more rows away than this count for nothing, so that a band of rows needs only this margin.
const MAX_SHIFT: u32 = 96u;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    let motion = vec2f(flow[pixel], flow[p.grid.plane + pixel]);
    // By site in the 2x2 block.
    var totals = vec4f(0.0);
    var weights = vec4f(0.0);
    for (var k = 0u; k < p.count; k++) {
        let shift = motion * (p.start + f32(k) * p.step);
        let point = vec2f(f32(id.x), f32(y)) + shift;
        if !is_inside(p.grid, point) || abs(shift.y) >= f32(MAX_SHIFT - 1u) {
            continue;
        }
        let cell = cell_at(p.grid, point);
        let at = in_ring(p.ring, k, 0u) + cell.indices;
        var samples = vec4f(rates[at.x], rates[at.y], rates[at.z], rates[at.w]);
        let odd = (cell.corner & vec2u(1u)) == vec2u(1u);
        samples = select(samples, samples.yxwz, odd.x);
        samples = select(samples, samples.zwxy, odd.y);
        let to_odd = select(cell.fraction, 1.0 - cell.fraction, odd);
        let shares = vec2f(1.0 - to_odd.x, to_odd.x).xyxy * vec2f(1.0 - to_odd.y, to_odd.y).xxyy;
        totals += shares * samples;
        weights += shares;
    }
    add_by_channel(pixel, totals);
    add_by_channel(p.channels * p.grid.plane + pixel, weights);
}

fn add_by_channel(index: u32, sites: vec4f) {
    var channels = vec3f(sites[p.red], sites[p.red ^ 1u] + sites[p.red ^ 2u], sites[p.red ^ 3u]);
    if p.channels == 1u {
        channels.x += channels.y + channels.z;
    }
    for (var channel = 0u; channel < p.channels; channel++) {
        let at = index + channel * p.grid.plane;
        sums[at] = channels[channel] + select(sums[at], 0.0, p.fresh != 0u);
    }
}
