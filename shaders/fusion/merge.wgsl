// Merges twelve exposures along the motion, each weighed by its likeness to the two in the middle.
// A thread owns a 4x4 tile of one keyframe. `merged` gets luma, and red and blue minus luma.
// `motions` gets the tile's noise, and its unrest: from 0 where the exposures agree to 1 where they don't.
//!include tile

struct Merge {
    grid: Grid,
    cells: Grid,
    ring: Ring,
    motion_ring: Ring,
    rows: vec2u,
    count: u32,
    // The ring's plane just after the first keyframe, and the number of planes that it has.
    centre: i32,
    available: i32,
    channels: u32,
}

@group(0) @binding(0) var<uniform> p: Merge;
@group(0) @binding(1) var<storage> pictures: array<u32>;
@group(0) @binding(2) var<storage, read_write> motions: array<f32>;
@group(0) @binding(3) var<storage> steady: array<u32>;
@group(0) @binding(4) var<storage, read_write> merged: array<f32>;

// The time at which an exposure's weight would reach zero.
const TAPER: f32 = 34.0;
// The difference that halves a weight: from the level, its root, and how the middle two differ.
const TOLERANCE_LINEAR: f32 = 0.14;
const TOLERANCE_ROOT: f32 = 0.08;
const TOLERANCE_MEASURED: f32 = 0.67;
// In radians a frame.
const NOISE_FREQUENCY: f32 = 0.15;
// How much difference from the long exposure a unit of noise explains.
const STEADY_TRUST: f32 = 0.34;
// The relative noise assumed of a lone interval, and about the frames in which there is only one.
const STEADY_FLOOR: f32 = 0.045;
const STEADY_SPIKES: f32 = 22.0;
// Unrest comes from unlike exposures, and from a step between the middle two, relative to the level.
const UNREST_FLICKER: f32 = 0.49;
const UNREST_DARK: f32 = 0.004;
const UNREST_FROM: f32 = 0.14;
const UNREST_AT_ENDS: f32 = 0.4;
const UNREST_SPAN: f32 = 0.3;
// More noise than this, over the root of the level, is taken for a change in the scene.
const STEADY_CAP: f32 = 0.03;

struct Exposure {
    colours: Colours,
    weights: mat4x4f,
    taper: f32,
    // Under these signed weights the scene cancels, and the noise is left.
    wave: f32,
}

fn exposure_at(centre: i32, offset: i32, origin: vec2i, motion: vec4f) -> Exposure {
    let plane = clamp(centre + offset, 0, p.available - 1);
    let time = f32(4 * (plane - centre) + 2);
    let shift = shift_at(motion, time);
    let taper = max(1.0 - (time / TAPER) * (time / TAPER), 0.01);
    let colours = cubic(in_ring(p.ring, u32(plane), 0u), origin, shift, p.channels);
    return Exposure(colours, presence(origin, shift) * taper, taper, sin(NOISE_FREQUENCY * time));
}

struct Sums {
    colours: Colours,
    weights: mat4x4f,
    waves: mat4x4f,
    wave_weights: mat4x4f,
}

fn add(sums: Sums, exposure: Exposure, weights: mat4x4f) -> Sums {
    let waves = weights * exposure.wave;
    return Sums(
        Colours(
            sums.colours.red + times(exposure.colours.red, weights),
            sums.colours.green + times(exposure.colours.green, weights),
            sums.colours.blue + times(exposure.colours.blue, weights),
        ),
        sums.weights + weights,
        sums.waves + times(luma(exposure.colours), waves),
        sums.wave_weights + waves,
    );
}

fn tent(row: vec4f) -> vec4f {
    return 2.0 * row + row.xxyz + row.yzww;
}

// A 3x3 tent within the tile.
fn smoothed(tile: mat4x4f) -> mat4x4f {
    let a = tent(tile[0]);
    let b = tent(tile[1]);
    let c = tent(tile[2]);
    let d = tent(tile[3]);
    return mat4x4f(3.0 * a + b, 2.0 * b + a + c, 2.0 * c + b + d, 3.0 * d + c) * (1.0 / 16.0);
}

fn steady_row(y: i32, columns: vec4u) -> mat3x4f {
    let at = row_start(y) + columns;
    let c = p.channels;
    return transpose(mat4x3f(fields(steady[at.x], c), fields(steady[at.y], c), fields(steady[at.z], c), fields(steady[at.w], c)));
}

fn store_tile(plane: u32, origin: vec2u, tile: mat4x4f) {
    for (var row = 0u; row < 4u; row++) {
        if origin.y + row < p.rows.y {
            let at = plane * p.grid.plane + (origin.y + row) * p.grid.stride + origin.x;
            merged[at] = tile[row].x;
            merged[at + 1u] = tile[row].y;
            merged[at + 2u] = tile[row].z;
            merged[at + 3u] = tile[row].w;
        }
    }
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let corner = vec2u(4u * id.x, p.rows.x + 4u * id.y);
    if corner.x >= p.grid.stride || corner.y >= p.rows.y {
        return;
    }
    let origin = vec2i(corner);
    let motion = motion_of(id.z, origin / 4);
    let centre = p.centre + 2 * i32(id.z);

    // At a recording's end, the middle two are its last two.
    let inwards = max(min(centre, p.available - 1), 1) - centre;
    let before = exposure_at(centre, inwards - 1, origin, motion);
    let after = exposure_at(centre, inwards, origin, motion);
    var sums = add(add(Sums(), before, before.weights), after, after.weights);
    let reference = (luma(before.colours) + luma(after.colours)) * 0.5;
    let step = luma(before.colours) - luma(after.colours);
    let level = max(mean(reference), 1e-4);
    let flicker = mean(step);
    let modelled = TOLERANCE_LINEAR * level + TOLERANCE_ROOT * sqrt(level);
    let strictness = 1.0 / (modelled * modelled + TOLERANCE_MEASURED * (mean(times(step, step)) - flicker * flicker));

    var tapers = 0.0;
    var unlike = 0.0;
    for (var k = 2; k < 12; k++) {
        let offset = inwards + select(k / 2, -1 - k / 2, k % 2 == 0);
        if offset < max(-6, -centre) || offset >= min(6, p.available - centre) {
            continue;
        }
        let exposure = exposure_at(centre, offset, origin, motion);
        let local = smoothed(luma(exposure.colours) - reference);
        let misfit = times(local, local) * strictness;
        let likeness = over(flat(1.0), times(misfit, misfit) + flat(1.0));
        unlike += (1.0 - mean(likeness)) * exposure.taper;
        tapers += exposure.taper;
        sums = add(sums, exposure, times(exposure.weights, likeness));
    }
    let share = over(flat(1.0), sums.weights);
    let moving = Colours(times(sums.colours.red, share), times(sums.colours.green, share), times(sums.colours.blue, share));
    let residue = times(sums.waves - times(sums.wave_weights, luma(moving)), share);
    let noise = mean(times(residue, residue));

    // The long exposure takes over as far as it differs by no more than the noise. Few spikes hide theirs.
    let columns = columns_from(origin.x);
    let y = origin.y;
    let still = to_rates(from_rows(steady_row(y, columns), steady_row(y + 1, columns), steady_row(y + 2, columns), steady_row(y + 3, columns)), p.channels);
    let off = Colours(still.red - moving.red, still.green - moving.green, still.blue - moving.blue);
    let apart = mean(luma(Colours(times(off.red, off.red), times(off.green, off.green), times(off.blue, off.blue))));
    let hidden = (STEADY_FLOOR * level) * (STEADY_FLOOR * level) / (1.0 + (STEADY_SPIKES * level) * (STEADY_SPIKES * level));
    let explained = STEADY_TRUST * f32(p.channels) * (min(noise, STEADY_CAP * STEADY_CAP * level) + hidden);
    let ratio = min(explained / (apart + 1e-12), 1.0);
    let colours = blend(moving, still, flat(ratio * ratio));

    let change = UNREST_FLICKER * abs(flicker) / (level + UNREST_DARK);
    // No exposure shows a change beyond a recording's end.
    let blind = select(0.0, UNREST_AT_ENDS, centre <= 0 || centre >= p.available);
    let about = in_ring(p.motion_ring, id.z, corner.y / 4u * p.cells.stride + id.x);
    motions[about + NOISE_PLANE * p.cells.plane] = noise * (1.0 - 0.9 * ratio * ratio);
    motions[about + UNREST_PLANE * p.cells.plane] = clamp((unlike / (tapers + 0.1) + change - UNREST_FROM) / UNREST_SPAN, blind, 1.0);

    let brightness = luma(colours);
    store_tile(id.z * p.channels, corner, brightness);
    if p.channels == 3u {
        store_tile(id.z * 3u + 1u, corner, colours.red - brightness);
        store_tile(id.z * 3u + 2u, corner, colours.blue - brightness);
    }
}
