// The inputs of `net` for a keyframe: its detail and its level, and the surprises of the frames around it, carried back
// along the motion and sorted by colour. A thread owns a pixel.
//
// `features` gets 3 planes of detail, 3 of level, 3 of surprise for each of the three windows, 3 of how often each colour
// was seen, the size of the surprises before and after, their trend, and the speed, noise and unrest.
// `bases` gets the keyframe's colours, and the root of its brightness, which most features are divided by.
//!include about_tile
//!include cell
//!include packed

struct Describe {
    grid: Grid,
    cells: Grid,
    keyframe_ring: Ring,
    motion_ring: Ring,
    // The surprises, which are two frames apart, and the first one's time from the keyframe.
    ring: Ring,
    opening: i32,
    count: u32,
    channels: u32,
    red: u32,
}

const FEATURES: u32 = 24;
// Frames at which each window's weight reaches 0.
const SHORT: f32 = 7.0;
const MEDIUM: f32 = 17.0;
const LONG: f32 = 32.0;
// Keeps the root of the brightness from 0.
const DARK: f32 = 0.004;
// These bring the features to a size near 1.
const DETAIL_GAIN: f32 = 20.0;
const SURPRISE_GAIN: f32 = 15.0;

@group(0) @binding(0) var<uniform> p: Describe;
@group(0) @binding(1) var<storage> keyframes: array<u32>;
@group(0) @binding(2) var<storage> motions: array<f32>;
@group(0) @binding(3) var<storage> surprises: array<f32>;
@group(0) @binding(4) var<storage, read_write> features: array<f32>;
@group(0) @binding(5) var<storage, read_write> bases: array<f32>;

fn colour_at(x: i32, y: i32) -> vec3f {
    let own = fields(keyframes[in_ring(p.keyframe_ring, 0u, mirrored(p.grid, x, y))], p.channels);
    return select((own - BLACK) / SPAN, own.xxx, p.channels == 1u);
}

// The sums by colour of a cell's four values. A grey pixel is of every colour.
fn by_colours(values: vec4f, corner: vec2u) -> vec3f {
    let all = dot(values, vec4f(1.0));
    let red = site(corner.x, corner.y) ^ p.red;
    return select(vec3f(4.0 * values[red], 2.0 * (all - values[red] - values[3u - red]), 4.0 * values[3u - red]), vec3f(all), p.channels == 1u);
}

fn put(first: u32, pixel: u32, values: vec3f) {
    for (var k = 0u; k < 3u; k++) {
        features[(first + k) * p.grid.plane + pixel] = values[k];
    }
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let at = vec2i(id.xy);
    let pixel = id.y * p.grid.stride + id.x;
    let colour = colour_at(at.x, at.y);
    var around = vec3f(0.0);
    for (var k = 0; k < 9; k++) {
        around += colour_at(at.x + k % 3 - 1, at.y + k / 3 - 1) / 9.0;
    }
    let root = sqrt(max(dot(around, vec3f(1.0 / 3.0)), 0.0) + DARK);

    let tile = min(at / 4, vec2i(last_pixel(p.cells)));
    let motion = 2.0 * motion_of(0u, tile);
    let reaches = vec3f(SHORT, MEDIUM, LONG);
    var sums = mat3x3f();
    var seen = vec3f(0.0);
    var sizes = vec2f(0.0);
    var trend = 0.0;
    for (var k = 0u; k < p.count; k++) {
        let time = f32(p.opening + 2 * i32(k));
        let point = vec2f(at) + motion.xy * time + motion.zw * abs(time);
        let cell = cell_at(p.grid, point);
        let f = cell.fraction;
        let weights = f32(is_inside(p.grid, point)) * vec4f(1.0 - f.x, f.x, 1.0 - f.x, f.x) * vec4f(1.0 - f.y, 1.0 - f.y, f.y, f.y);
        let i = in_ring(p.ring, k, 0u) + cell.indices;
        let values = weights * vec4f(surprises[i.x], surprises[i.y], surprises[i.z], surprises[i.w]);
        // Each window's weights add up to about 1.
        let tapers = max(1.0 - time * time / (reaches * reaches), vec3f(0.0)) * 1.5 / reaches;
        let found = by_colours(values, cell.corner);
        sums += mat3x3f(tapers.x * found, tapers.y * found, tapers.z * found);
        seen += tapers.y * by_colours(weights, cell.corner);
        let all = dot(values, vec4f(1.0));
        sizes += tapers.y * abs(all) * select(vec2f(0.0, 1.0), vec2f(1.0, 0.0), time < 0.0);
        trend += tapers.y * all * time / MEDIUM;
    }
    let gain = SURPRISE_GAIN / root;
    let noise = sqrt(max(motions[about_tile(0u, NOISE_PLANE, tile)], 0.0));
    put(0u, pixel, (colour - around) * DETAIL_GAIN / root);
    put(3u, pixel, 3.0 * sqrt(max(colour, vec3f(0.0)) + DARK) - 1.5);
    put(6u, pixel, 0.5 * gain * sums[0]);
    put(9u, pixel, gain * sums[1]);
    put(12u, pixel, gain * sums[2]);
    put(15u, pixel, seen - 1.0);
    put(18u, pixel, gain * vec3f(sizes, 2.0 * trend));
    put(21u, pixel, vec3f(2.0 * min(length(motion.xy), 2.0), gain * noise, motions[about_tile(0u, UNREST_PLANE, tile)]));
    for (var k = 0u; k < 4u; k++) {
        bases[k * p.grid.plane + pixel] = vec4f(colour, root)[k];
    }
}
