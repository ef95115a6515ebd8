// How six exposures say that a 4x4 patch moves: the best of five guesses, and the equations that would improve it.
// A thread owns the 2x2 cell at a patch's centre, for one keyframe. A point moves t v + |t| u in t frames.
// `evidence` has, for each keyframe, the planes v and u as guessed, H (xx, xy, yy), and H times the better v and u.
//!include patch

struct Measure {
    grid: Grid,
    cells: Grid,
    guesses: Grid,
    ring: Ring,
    // Exposures to use, counted outwards from a keyframe on both sides.
    steps: vec3i,
    count: u32,
    // The ring's plane just after the first keyframe, and the number of planes that it has.
    centre: i32,
    available: i32,
    // 1 where the guesses are from the next coarser level, and 0 where from this one.
    coarser: u32,
    // How far away the other guesses are. At 0 there is only one, and below that none.
    spread: i32,
    bends: u32,
}

@group(0) @binding(0) var<uniform> p: Measure;
@group(0) @binding(1) var<storage> views: array<f32>;
@group(0) @binding(2) var<storage> guess: array<f32>;
@group(0) @binding(3) var<storage, read_write> evidence: array<f32>;

// Keeps a patch that happens to agree from outweighing all others.
const VARIANCE_FLOOR: f32 = 5.6e-5;
// A guess within this speed of the best so far is not tried.
const SAME_GUESS: f32 = 0.015;
// Another guess must fit this much better than the cell's own.
const LOYALTY: f32 = 0.95;
const PLANES: u32 = 11u;

alias Patches = array<mat4x4f, 6>;

// The ring's planes that a keyframe uses, and their times. At a recording's ends, some repeat.
var<private> planes: array<u32, 6>;
var<private> clock: array<f32, 6>;

fn between_columns(start: u32, left: vec4u, last: u32, share: f32) -> vec4f {
    let pixels = vec4f(views[start + left.x], views[start + left.y], views[start + left.z], views[start + left.w]);
    return mix(pixels, vec4f(pixels.yzw, views[start + last]), share);
}

fn patches_along(origin: vec2i, motion: vec4f) -> Patches {
    var patches: Patches;
    for (var k = 0; k < 6; k++) {
        let shift = clamp(motion.xy * clock[k] + motion.zw * abs(clock[k]), vec2f(-1e4), vec2f(1e4));
        let corner = origin + vec2i(floor(shift));
        let share = shift - floor(shift);
        let left = columns_from(corner.x);
        let last = columns_from(corner.x + 4).x;
        var above = between_columns(planes[k] + row_start(corner.y), left, last, share.x);
        for (var row = 0; row < 4; row++) {
            let below = between_columns(planes[k] + row_start(corner.y + row + 1), left, last, share.x);
            patches[k][row] = mix(above, below, share.y);
            above = below;
        }
    }
    return patches;
}

fn mean_of(patches: Patches) -> mat4x4f {
    return (patches[0] + patches[1] + patches[2] + (patches[3] + patches[4] + patches[5])) * (1.0 / 6.0);
}

fn misfit(patches: Patches) -> f32 {
    let centre = mean_of(patches);
    var total = vec4f(0.0);
    for (var k = 0; k < 6; k++) {
        let off = patches[k] - centre;
        total += abs(off[0]) + abs(off[1]) + abs(off[2]) + abs(off[3]);
    }
    return dot(total, vec4f(1.0));
}

fn guess_at(key: u32, place: vec2i) -> vec4f {
    let cell = vec2u(clamp(place, vec2i(0), vec2i(vec2u(p.guesses.width, p.guesses.height)) - 1));
    let at = (4u * key + vec4u(0u, 1u, 2u, 3u)) * p.guesses.plane + cell.y * p.guesses.stride + cell.x;
    return vec4f(guess[at.x], guess[at.y], guess[at.z], guess[at.w]) * f32(1u << p.coarser);
}

// At the patch's edges, the slope is one-sided.
fn slope_along(row: vec4f) -> vec4f {
    return (row.yzww - row.xxyz) * vec4f(1.0, 0.5, 0.5, 1.0);
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.cells.stride || id.y >= p.cells.height {
        return;
    }
    let centre = p.centre + 2 * i32(id.z);
    // With one side cut short, a bend can't be told from a speed.
    var bends = f32(p.bends);
    var mean_time = vec2f(0.0);
    for (var k = 0; k < 6; k++) {
        let wanted = select(centre + p.steps[k % 3], centre - 1 - p.steps[k % 3], k < 3);
        let plane = clamp(wanted, 0, p.available - 1);
        bends *= f32(plane == wanted);
        planes[k] = in_ring(p.ring, u32(plane), 0u);
        clock[k] = f32(4 * (plane - centre) + 2);
        mean_time += vec2f(clock[k], abs(clock[k]));
    }
    mean_time /= 6.0;

    let cell = vec2i(i32(min(id.x, p.cells.width - 1u)), i32(id.y));
    let origin = 2 * cell - 1;
    let place = cell >> vec2u(p.coarser);
    var motion = select(guess_at(id.z, place), vec4f(0.0), p.spread < 0);
    var patches = patches_along(origin, motion);
    var least = -1.0;
    for (var k = 0; k < select(0, 4, p.spread > 0); k++) {
        let side = 2 * (k % 2) - 1;
        let trial = guess_at(id.z, place + p.spread * select(vec2i(0, side), vec2i(side, 0), k < 2));
        if abs(trial.x - motion.x) + abs(trial.y - motion.y) < SAME_GUESS {
            continue;
        }
        if least < 0.0 {
            least = LOYALTY * misfit(patches);
        }
        let others = patches_along(origin, trial);
        let cost = misfit(others);
        if cost < least {
            least = cost;
            motion = trial;
            patches = others;
        }
    }

    let average = mean_of(patches);
    var variance = flat(6.0 * VARIANCE_FLOOR);
    var drift = flat(0.0);
    var bent_drift = flat(0.0);
    var spread = vec2f(0.0);
    for (var k = 0; k < 6; k++) {
        let off = patches[k] - average;
        let lever = vec2f(clock[k], abs(clock[k])) - mean_time;
        variance += times(off, off);
        drift += off * lever.x;
        bent_drift += off * lever.y;
        spread += lever * lever;
    }
    let gx = mat4x4f(slope_along(average[0]), slope_along(average[1]), slope_along(average[2]), slope_along(average[3]));
    let gy = mat4x4f(average[1] - average[0], 0.5 * (average[2] - average[0]), 0.5 * (average[3] - average[1]), average[3] - average[2]);
    let qx = over(gx, variance);
    let qy = over(gy, variance);
    let h = spread.x * vec3f(mean(times(qx, gx)), mean(times(qx, gy)), mean(times(qy, gy)));
    let bent_pull = vec2f(mean(times(qx, bent_drift)), mean(times(qy, bent_drift))) * (bends * spread.x / max(spread.y, 1.0));
    motion = vec4f(motion.xy, motion.zw * bends);
    let better = h.xyxy * motion.xxzz + h.yzyz * motion.yyww - vec4f(mean(times(qx, drift)), mean(times(qy, drift)), bent_pull);

    let at = id.z * PLANES * p.cells.plane + id.y * p.cells.stride + id.x;
    for (var k = 0u; k < 4u; k++) {
        evidence[at + k * p.cells.plane] = motion[k];
        evidence[at + (7u + k) * p.cells.plane] = better[k];
        if k < 3u {
            evidence[at + (4u + k) * p.cells.plane] = h[k];
        }
    }
}
