// Finds where 8x8 patches went: the best of five guesses, then Gauss-Newton steps. A thread owns a patch.
// Patch (i, j) is centred on the 4x4 tile (i, j). The cost ignores a change in brightness.

struct Search {
    grid: Grid,
    tiles: Grid,
    guesses: Grid,
    // Patch i starts from guess i `guess_step` and those `spread` away, times `guess_scale`. At scale 0 there are none.
    guess_step: u32,
    spread: i32,
    guess_scale: f32,
    steps: u32,
    // Keeps a flat patch where it is.
    damping: f32,
}

@group(0) @binding(0) var<uniform> p: Search;
@group(0) @binding(1) var<storage> first: array<f32>;
@group(0) @binding(2) var<storage> second: array<f32>;
@group(0) @binding(3) var<storage> guess: array<f32>;
@group(0) @binding(4) var<storage, read_write> found: array<f32>;

// A guess within this many pixels of the best so far would lead to the same place.
const SAME_GUESS: f32 = 0.5;

var<private> pixels: array<vec3f, 64>;

// The patch's cost under a motion, and the cost's slope.
fn compare(origin: vec2i, motion: vec2f) -> vec3f {
    let corner = origin + vec2i(floor(motion));
    let fraction = motion - floor(motion);
    var sums = vec4f(0.0);
    for (var x = 0; x < 8; x++) {
        var above = 0.0;
        for (var y = 0; y <= 8; y++) {
            let at = corner + vec2i(x, y);
            let below = mix(second[mirrored(p.grid, at.x, at.y)], second[mirrored(p.grid, at.x + 1, at.y)], fraction.x);
            if y > 0 {
                let pixel = pixels[8 * (y - 1) + x];
                let residual = mix(above, below, fraction.y) - pixel.x;
                sums += residual * vec4f(residual, pixel.yz, 1.0);
            }
            above = below;
        }
    }
    return vec3f(sums.x - sums.w * sums.w / 64.0, sums.yz);
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.tiles.stride || id.y >= p.tiles.height {
        return;
    }
    let tile = vec2i(i32(min(id.x, p.tiles.width - 1u)), i32(id.y));
    let origin = 4 * tile - 2;
    var mean_slope = vec2f(0.0);
    for (var i = 0; i < 64; i++) {
        let x = origin.x + i % 8;
        let y = origin.y + i / 8;
        let slope = 0.5 * vec2f(
            first[mirrored(p.grid, x + 1, y)] - first[mirrored(p.grid, x - 1, y)],
            first[mirrored(p.grid, x, y + 1)] - first[mirrored(p.grid, x, y - 1)],
        );
        pixels[i] = vec3f(first[mirrored(p.grid, x, y)], slope);
        mean_slope += slope / 64.0;
    }
    var hessian = vec3f(p.damping, 0.0, p.damping);
    for (var i = 0; i < 64; i++) {
        let slope = pixels[i].yz - mean_slope;
        pixels[i] = vec3f(pixels[i].x, slope);
        hessian += slope.xxy * slope.xyy;
    }

    var motion = vec2f(0.0);
    var best = vec3f(1e30);
    var offsets = array(vec2i(0, 0), vec2i(-1, 0), vec2i(1, 0), vec2i(0, -1), vec2i(0, 1));
    for (var k = 0; k < 5; k++) {
        let place = tile * i32(p.guess_step) + offsets[k] * p.spread;
        let at = mirrored(p.guesses, place.x, place.y);
        let trial = select(vec2f(guess[at], guess[p.guesses.plane + at]) * p.guess_scale, vec2f(0.0), p.guess_scale == 0.0);
        if k > 0 && all(abs(trial - motion) < vec2f(SAME_GUESS)) {
            continue;
        }
        let fit = compare(origin, trial);
        if fit.x < best.x {
            best = fit;
            motion = trial;
        }
    }
    let determinant = hessian.x * hessian.z - hessian.y * hessian.y;
    for (var step = 0u; step < p.steps; step++) {
        let change = (hessian.zx * best.yz - hessian.y * best.zy) / determinant;
        let trial = motion - clamp(change, vec2f(-1.0), vec2f(1.0));
        let fit = compare(origin, trial);
        if !(fit.x < best.x) {
            break;
        }
        best = fit;
        motion = trial;
    }
    found[id.y * p.tiles.stride + id.x] = motion.x;
    found[p.tiles.plane + id.y * p.tiles.stride + id.x] = motion.y;
}
