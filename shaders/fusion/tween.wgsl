// Makes images: warps the keyframes either side of a frame to it, and blends them. Where the frame's own spikes
// contradict that, TFI takes over. A thread owns a 4x4 tile of one image.
//!include by_colour
//!include correction
//!include scan
//!include store
//!include tile

struct Tween {
    grid: Grid,
    cells: Grid,
    display: Display,
    // Both start at the keyframe before the first frame.
    keyframe_ring: Ring,
    motion_ring: Ring,
    word_ring: Ring,
    rows: vec2u,
    // From the word's start.
    first: i32,
    step: i32,
    count: u32,
    red: u32,
    calibrated: u32,
    // Frames over which one keyframe gives way to the next, up to 8. Those outside them warp only one.
    fade: f32,
}

@group(0) @binding(0) var<uniform> p: Tween;
@group(0) @binding(1) var<storage> pictures: array<u32>;
@group(0) @binding(2) var<storage> motions: array<f32>;
@group(0) @binding(3) var<storage> words: array<u32>;
@group(0) @binding(4) var<storage> pairs: array<u32>;
@group(0) @binding(5) var<storage> corrections: array<u32>;
@group(0) @binding(6) var<storage, read_write> images: array<u32>;

// TFI's noise, over the rate's square and over the rate.
const QUANTISATION: f32 = 0.25;
const SHOT: f32 = 0.0066;
// The noise in a tile's mean, over that in a pixel.
const BIAS_NOISE: f32 = 0.03;
// How many times TFI's noise is tolerated, at an unrest of 0 and of 1.
const CALM: f32 = 18.0;
const RESTLESS: f32 = 2.1;
const UNREST_GAIN: f32 = 5.4;
// The share of its unrest that a keyframe passes to frames that do not use it.
const FAR_UNREST: f32 = 0.9;

fn tfi_at(pixel: u32, frame: i32) -> f32 {
    let rate = rate_at(words[in_ring(p.word_ring, 0u, pixel)], pairs[pixel - p.word_ring.skipped], frame);
    if p.calibrated == 0u {
        return rate;
    }
    return corrected(rate, corrections[pixel]);
}

fn tfi_row(at: vec4u, frame: i32) -> vec4f {
    return vec4f(tfi_at(at.x, frame), tfi_at(at.y, frame), tfi_at(at.z, frame), tfi_at(at.w, frame));
}

// The gain that brings a tile to the brightness seen, and TFI's share of what still differs.
// Each goes only as far as TFI's own noise doesn't explain the difference.
fn correction(colours: Colours, origin: vec2i, frame: i32, unrest: f32) -> vec2f {
    let columns = columns_from(origin.x);
    var expected: mat4x4f;
    var off: mat4x4f;
    var noise: mat4x4f;
    for (var row = 0; row < 4; row++) {
        let from_red = (vec4u(0u, 1u, 0u, 1u) + 2u * u32(row & 1)) ^ vec4u(p.red);
        expected[row] = select(select(colours.green[row], colours.blue[row], from_red == vec4u(3u)), colours.red[row], from_red == vec4u(0u));
        let seen = tfi_row(row_start(origin.y + row) + columns, frame);
        let lower = min(seen, expected[row]);
        off[row] = seen - expected[row];
        noise[row] = (lower * QUANTISATION + SHOT) * lower;
    }
    let bias = mean(off);
    let explained = mean(times(noise, noise)) * mix(CALM, RESTLESS, unrest);
    let concern = min(unrest * UNREST_GAIN, 1.0);
    let change = concern * bias / (mean(expected) + 1e-6) * bias * bias / (bias * bias + BIAS_NOISE * explained + 1e-12);
    let left = off - expected * change;
    return vec2f(1.0 + change, concern * max(1.0 - explained / (mean(times(left, left)) + 1e-12), 0.0));
}

fn tfi_tile(origin: vec2i, frame: i32) -> Colours {
    var mosaic: array<f32, 36>;
    for (var i = 0; i < 36; i++) {
        mosaic[i] = tfi_at(mirrored(p.grid, origin.x - 1 + i % 6, min(origin.y - 1 + i / 6, i32(p.grid.height))), frame);
    }
    var tile: Colours;
    for (var i = 0u; i < 16u; i++) {
        let x = i % 4u;
        let y = i / 4u;
        let at = 6u * y + x + 7u;
        let near = mat3x3f(mosaic[at - 7u], mosaic[at - 1u], mosaic[at + 5u], mosaic[at - 6u], mosaic[at], mosaic[at + 6u], mosaic[at - 5u], mosaic[at + 1u], mosaic[at + 7u]);
        let colour = select(by_colour(site(x, y) ^ p.red, near), vec3f(mosaic[at]), p.display.channels == 1u);
        tile.red[y][x] = colour.x;
        tile.green[y][x] = colour.y;
        tile.blue[y][x] = colour.z;
    }
    return tile;
}

fn scaled(colours: Colours, gain: f32) -> Colours {
    return Colours(saturated(colours.red * gain), saturated(colours.green * gain), saturated(colours.blue * gain));
}

fn saturated(tile: mat4x4f) -> mat4x4f {
    return mat4x4f(saturate(tile[0]), saturate(tile[1]), saturate(tile[2]), saturate(tile[3]));
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let origin = vec2i(i32(4u * id.x), i32(p.rows.x + 4u * id.y));
    if u32(origin.x) >= p.grid.width || u32(origin.y) >= p.rows.y {
        return;
    }
    let tile = origin / 4;
    let frame = p.first + i32(id.z) * p.step;
    let key = u32(frame / 8 - p.first / 8);
    let time = f32(frame % 8 + 1);
    let later = saturate(0.5 + (time - 4.0) / p.fade);

    var colours: Colours;
    var weights = flat(0.0);
    for (var k = u32(later == 1.0); k <= u32(later > 0.0); k++) {
        let shift = -shift_at(motion_of(key + k, tile), time - 8.0 * f32(k));
        let weight = presence(origin, shift) * select(1.0 - later, later, k == 1u);
        weights += weight;
        colours = blend(colours, cubic(in_ring(p.keyframe_ring, key + k, 0u), origin, shift, p.display.channels), over(weight, weights));
    }
    colours = scaled(colours, 1.0);

    let unrests = vec2f(motions[about_tile(key, UNREST_PLANE, tile)], motions[about_tile(key + 1u, UNREST_PLANE, tile)]);
    let unrest = max(unrests.x * select(1.0, FAR_UNREST, later == 1.0), unrests.y * select(1.0, FAR_UNREST, later == 0.0));
    if unrest > 0.0 {
        let gain_and_doubt = correction(colours, origin, frame, unrest);
        colours = scaled(colours, gain_and_doubt.x);
        if gain_and_doubt.y > 0.0 {
            colours = blend(colours, tfi_tile(origin, frame), flat(gain_and_doubt.y));
        }
    }
    for (var row = 0u; row < 4u; row++) {
        let place = vec3u(id.x, u32(origin.y) + row, id.z);
        if place.y >= p.rows.y {
            break;
        }
        if p.display.channels == 1u {
            store_grey(place, colours.red[row]);
        } else {
            store_colour(place, colours.red[row], colours.green[row], colours.blue[row]);
        }
    }
}
