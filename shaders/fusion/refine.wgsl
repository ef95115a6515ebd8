// Makes keyframes: averages each pixel with those whose surroundings differ by no more than the noise, and sharpens
// against the rest. A thread owns a pixel of one keyframe.
//!include about_tile
//!include packed

struct Refine {
    grid: Grid,
    cells: Grid,
    out: Ring,
    motion_ring: Ring,
    count: u32,
    channels: u32,
}

@group(0) @binding(0) var<uniform> p: Refine;
@group(0) @binding(1) var<storage> merged: array<f32>;
@group(0) @binding(2) var<storage> motions: array<f32>;
@group(0) @binding(3) var<storage, read_write> keyframes: array<u32>;

// From the measured noise to the differences that are smoothed. The cap and floor go with the level's root.
const NOISE_GAIN: f32 = 9.3;
const NOISE_CAP: f32 = 0.06;
const NOISE_FLOOR: f32 = 0.015;
// A floor for spikes too far apart to sample the motion, reached at so many pixels an interval.
const ALIAS: f32 = 0.018;
const ALIAS_SMEAR: f32 = 12.0;
// Chroma's smoothing over luma's.
const CHROMA_SMOOTH: f32 = 1.7;
// Against the blur of warping and demosaicing, in full from this speed on.
const GREY_SHARPEN: f32 = 0.04;
const CHROMA_BESIDE: f32 = 0.08;
const CHROMA_DIAGONAL: f32 = 0.17;
const MOVING: f32 = 0.073;
// Demosaicing moves some detail from luma into chroma. These move it back.
const LUMA_RESTORE: f32 = 0.04;
const LUMA_RINGING: f32 = 0.022;
const RED_RESTORE: f32 = 0.011;
const BLUE_RESTORE: f32 = 0.015;
// Against the smear along the motion, in full from so many pixels an interval on.
const DEBLUR_NEAR: f32 = 0.13;
const DEBLUR_FAR: f32 = 0.013;
const DEBLUR_SMEAR: f32 = 3.0;

// The workgroup's luma with three more pixels each way.
const SIDE: i32 = 22;
var<workgroup> window: array<f32, SIDE * SIDE>;
var<workgroup> chroma: array<vec2f, SIDE * SIDE>;
// The velocity and the noise of its tiles, with one more tile each way.
var<workgroup> tiles: array<vec3f, 36>;

// A pixel and its four nearest.
struct Cross {
    centre: f32,
    arms: vec4f,
}

fn cross_at(at: i32) -> Cross {
    return Cross(window[at], vec4f(window[at - 1], window[at + 1], window[at - SIDE], window[at + SIDE]));
}

// Close to exp(-distance), for the neighbour at `at`.
fn likeness(own: Cross, at: i32, strictness: f32) -> f32 {
    let other = cross_at(at);
    let centre = other.centre - own.centre;
    let arms = other.arms - own.arms;
    let root = max(1.0 - 0.25 * strictness * (2.0 * centre * centre + dot(arms, arms)), 0.0);
    return (root * root) * (root * root);
}

// The twelve neighbours come in fours: beside the pixel, diagonal to it, and two away.
const DX = array(vec4i(-1, 1, 0, 0), vec4i(-1, 1, 1, -1), vec4i(-2, 2, 0, 0));
const DY = array(vec4i(0, 0, -1, 1), vec4i(-1, 1, -1, 1), vec4i(0, 0, -2, 2));

fn likenesses(own: Cross, at: vec4i, strictness: f32) -> vec4f {
    return vec4f(likeness(own, at.x, strictness), likeness(own, at.y, strictness), likeness(own, at.z, strictness), likeness(own, at.w, strictness));
}

fn lumas(at: vec4i) -> vec4f {
    return vec4f(window[at.x], window[at.y], window[at.z], window[at.w]);
}

// The square of each neighbour's distance along the motion, times the speed's.
fn along(velocity: vec2f, dx: vec4i, dy: vec4i) -> vec4f {
    let distance = velocity.x * vec4f(dx) + velocity.y * vec4f(dy);
    return distance * distance;
}

fn chroma_change(own: vec2f, at: vec4i, shares: vec4f) -> vec2f {
    return mat4x2f(chroma[at.x] - own, chroma[at.y] - own, chroma[at.z] - own, chroma[at.w] - own) * shares;
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let place = vec2i(id.xy);
    let origin = place - place % 16 - 3;
    for (var i = i32(thread); i < SIDE * SIDE; i += 256) {
        let pixel = id.z * p.channels * p.grid.plane + mirrored(p.grid, origin.x + i % SIDE, origin.y + i / SIDE);
        window[i] = merged[pixel];
        if p.channels == 3u {
            chroma[i] = vec2f(merged[pixel + p.grid.plane], merged[pixel + 2u * p.grid.plane]);
        }
    }
    if thread < 36u {
        let tile = (origin + 3) / 4 - 1 + vec2i(vec2u(thread % 6u, thread / 6u));
        tiles[thread] = vec3f(2.0 * motion_of(id.z, tile).xy, motions[about_tile(id.z, NOISE_PLANE, tile)]);
    }
    workgroupBarrier();
    if id.y >= p.grid.height {
        return;
    }
    let at = (place.y - origin.y) * SIDE + place.x - origin.x;
    let own = cross_at(at);
    let tile = id.y % 16u / 4u * 6u + id.x % 16u / 4u + 7u;
    let noise = 0.2 * (tiles[tile].z + tiles[tile - 1u].z + tiles[tile + 1u].z + tiles[tile - 6u].z + tiles[tile + 6u].z);
    let level = max(0.2 * (own.centre + dot(own.arms, vec4f(1.0))), 0.005);
    let velocity = tiles[tile].xy;
    let speed = sqrt(dot(velocity, velocity) + 1e-8);
    let aliased = min(speed / level / ALIAS_SMEAR, 1.0);
    let least = NOISE_FLOOR + ALIAS * aliased;
    let strictness = (1.0 / 6.0) / (min(noise * NOISE_GAIN, level * (NOISE_CAP * NOISE_CAP)) + level * least * least);
    let places = array(at + DX[0] + SIDE * DY[0], at + DX[1] + SIDE * DY[1], at + DX[2] + SIDE * DY[2]);
    let like = mat3x4f(likenesses(own, places[0], strictness), likenesses(own, places[1], strictness), likenesses(own, places[2], strictness));
    // Sharpening what is aliased only raises the error.
    let unlike = mat3x4f(1.0 - like[0], 1.0 - like[1], 1.0 - like[2]) * (1.0 - aliased);
    let average = like * (1.0 / (1.0 + dot(like[0] + like[1] + like[2], vec4f(1.0))));

    let moving = min(speed / MOVING, 1.0);
    let smear = min(speed / level / DEBLUR_SMEAR, 1.0) / (speed * speed);
    let deblur = mat3x4f(
        along(velocity, DX[0], DY[0]) * DEBLUR_NEAR,
        along(velocity, DX[1], DY[1]) * (0.25 * DEBLUR_FAR),
        along(velocity, DX[2], DY[2]) * (0.25 * DEBLUR_FAR),
    ) * smear;
    let sharpen = select(vec3f(LUMA_RESTORE, 0.0, -LUMA_RINGING), moving * GREY_SHARPEN * vec3f(1.0, 0.5, 0.0), p.channels == 1u);
    let luma = own.centre
        + dot(lumas(places[0]) - own.centre, average[0] - (deblur[0] + sharpen.x) * unlike[0])
        + dot(lumas(places[1]) - own.centre, average[1] - (deblur[1] + sharpen.y) * unlike[1])
        + dot(lumas(places[2]) - own.centre, average[2] - (deblur[2] + sharpen.z) * unlike[2]);

    var colour = vec3f(luma);
    if p.channels == 3u {
        let beside = average[0] * CHROMA_SMOOTH - (deblur[0] + moving * CHROMA_BESIDE) * unlike[0];
        let diagonal = average[1] * CHROMA_SMOOTH - (deblur[1] + moving * CHROMA_DIAGONAL) * unlike[1];
        let restored = vec2f(RED_RESTORE, BLUE_RESTORE) * dot(own.arms - own.centre, unlike[0]);
        let hue = chroma[at] + restored + chroma_change(chroma[at], places[0], beside) + chroma_change(chroma[at], places[1], diagonal);
        colour += vec3f(hue.x, -hue.x - hue.y, hue.y);
    }
    keyframes[in_ring(p.out, id.z, id.y * p.grid.stride + id.x)] = pack(colour, p.channels);
}
