// Each pixel's equations A flow = b for constant brightness and slope, with robust weights. A thread owns a pixel.
// `system` has the planes A11, A12, A22, b1 and b2, and the stiffness that ties a pixel to its neighbours.
//!include cell

struct Linearise {
    grid: Grid,
    noise: f32,
    smoothness: f32,
}

@group(0) @binding(0) var<uniform> p: Linearise;
@group(0) @binding(1) var<storage> first: array<f32>;
@group(0) @binding(2) var<storage> warped: array<f32>;
@group(0) @binding(3) var<storage> flow: array<f32>;
@group(0) @binding(4) var<storage, read_write> system: array<f32>;

const SLOPE_WEIGHT: f32 = 2.0;
// Squared errors, in pixels, below which the robust weights stop growing.
const DATA_FLOOR: f32 = 1e-2;
const FLOW_FLOOR: f32 = 1e-3;

// The mean of the two images, and their difference.
fn pair(x: i32, y: i32) -> vec2f {
    let at = mirrored(p.grid, x, y);
    return vec2f(0.5 * (warped[at] + first[at]), warped[at] - first[at]);
}

fn motion_at(x: i32, y: i32) -> vec2f {
    let at = mirrored(p.grid, x, y);
    return vec2f(flow[at], flow[p.grid.plane + at]);
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let x = i32(id.x);
    let y = i32(id.y);
    let centre = pair(x, y);
    let dx = 0.5 * (pair(x + 1, y) - pair(x - 1, y));
    let dy = 0.5 * (pair(x, y + 1) - pair(x, y - 1));
    let dxx = pair(x + 1, y).x + pair(x - 1, y).x - 2.0 * centre.x;
    let dyy = pair(x, y + 1).x + pair(x, y - 1).x - 2.0 * centre.x;
    let dxy = 0.25 * (pair(x + 1, y + 1).x - pair(x - 1, y + 1).x - pair(x + 1, y - 1).x + pair(x - 1, y - 1).x);

    // Three constraints along . change + residual = 0, each scaled so that its error is in pixels.
    let along_x = vec3f(dx.x, dxx, dxy);
    let along_y = vec3f(dy.x, dxy, dyy);
    let residual = vec3f(centre.y, dx.y, dy.y);
    let scale = 1.0 / (along_x * along_x + along_y * along_y + p.noise * p.noise);
    let error = residual * residual * scale;
    let robust = vec2f(1.0, SLOPE_WEIGHT) / sqrt(vec2f(error.x, error.y + error.z) + DATA_FLOOR);
    let motion = motion_at(x, y);
    let weight = scale * robust.xyy * f32(is_inside(p.grid, vec2f(id.xy) + motion));
    let goal = along_x * motion.x + along_y * motion.y - residual;

    let flow_dx = motion_at(x + 1, y) - motion_at(x - 1, y);
    let flow_dy = motion_at(x, y + 1) - motion_at(x, y - 1);
    let pixel = id.y * p.grid.stride + id.x;
    system[pixel] = dot(weight * along_x, along_x);
    system[pixel + p.grid.plane] = dot(weight * along_x, along_y);
    system[pixel + 2u * p.grid.plane] = dot(weight * along_y, along_y);
    system[pixel + 3u * p.grid.plane] = dot(weight * along_x, goal);
    system[pixel + 4u * p.grid.plane] = dot(weight * along_y, goal);
    system[pixel + 5u * p.grid.plane] = p.smoothness / sqrt(0.25 * (dot(flow_dx, flow_dx) + dot(flow_dy, flow_dy)) + FLOW_FLOOR);
}
