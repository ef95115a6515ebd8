// Measures the noise, and makes a new dot of each round peak that stands out from it, in the order of the tiles.
// One workgroup does it all.
//!include dots
//!include sum

struct Admit {
    grid: Grid,
    half: Grid,
    tiles: u32,
    gap: f32,
    // How many of the heatmap's blobs `aims` holds, or `UNLOGGED`.
    aimed: u32,
}

const GROUP: u32 = 256;
// There is no projection log.
const UNLOGGED: u32 = 0xffffffff;
// In one run. The dots of two frames then leave the ring room for more.
const MOST_NEW: u32 = 1024;
// White noise of 1 gives a response of this standard deviation, and a tile's mean absolute response of this.
const RESPONSE_NOISE: f32 = 0.198;
const TILE_NOISE: f32 = 0.158;
// Counts: the noise of rounding.
const LEAST_NOISE: f32 = 0.3;
// Standard deviations of the response, where the laser aimed and elsewhere.
const AIMED_THRESHOLD: f32 = 5.0;
const THRESHOLD: f32 = 7.0;
// Standard deviations of an aim's blob.
const AIM_REACH: f32 = 3.0;
// A share of the known dots' heat within so many pixels, as no real dot is quite a Gaussian.
const MISFIT: f32 = 0.16;
const MISFIT_REACH: f32 = 6.0;
// The square of the share of a frame's motion that a dot's trail covers.
const TRAIL: f32 = 0.5;
// The least determinant of the response's curvature, over its squared trace. A round peak has 0.25, and an edge 0.
const ROUND: f32 = 0.14;
// Pixels from the border, where mirroring makes peaks of slopes.
const BORDER: f32 = 4.0;
// A prime: columns from one sample of the residual to the next.
const SCATTER: u32 = 397;

@group(0) @binding(0) var<uniform> p: Admit;
@group(0) @binding(1) var<storage> tiles: array<vec4f>;
@group(0) @binding(2) var<storage> response: array<f32>;
@group(0) @binding(3) var<storage> frame: array<f32>;
@group(0) @binding(4) var<storage> residual: array<f32>;
@group(0) @binding(5) var<storage> aims: array<Blob>;
@group(0) @binding(6) var<storage, read_write> scene: array<Scene>;
@group(0) @binding(7) var<storage, read_write> blobs: array<Blob>;
@group(0) @binding(8) var<storage, read_write> dots: array<Dot>;

var<workgroup> found: array<u32, GROUP>;

fn near(tile: vec4f, dx: i32, dy: i32) -> f32 {
    return response[mirrored(p.half, i32(tile.y) + dx, i32(tile.z) + dy)];
}

fn index_of(at: vec2f) -> u32 {
    return mirrored(p.grid, i32(at.x), i32(at.y));
}

// Lag gives a dot more heat and a trail in its second frame, and those are not new dots.
fn is_new(now: Scene, place: vec2f, motion: vec2f) -> bool {
    for (var k = now.count; k > 0u; k--) {
        let slot = slot_of(now, k - 1u);
        let blob = blobs[slot];
        if blob.peak > 0.0 {
            if dots[slot].looks >= 2.0 {
                break;
            }
            if squared(blob.place - place) <= size_of(blob) + TRAIL * squared(motion) {
                return false;
            }
        }
    }
    return true;
}

// A fast scene carries a dot beyond an aim's reach, so the way that it came counts too.
fn is_aimed(place: vec2f, way: vec2f) -> bool {
    for (var k = 0u; k < p.aimed && p.aimed != UNLOGGED; k++) {
        let miss = place - aims[k].place;
        if min(squared(miss), min(squared(miss - 0.5 * way), squared(miss - way))) < AIM_REACH * AIM_REACH * size_of(aims[k]) {
            return true;
        }
    }
    return false;
}

// Its blob has a peak of 0 where the tile has no new dot.
fn dot_in(tile: vec4f, now: Scene) -> Dot {
    var own = Dot();
    if tile.x <= AIMED_THRESHOLD * RESPONSE_NOISE * now.noise {
        return own;
    }
    let before = vec2f(near(tile, -1, 0), near(tile, 0, -1));
    let after = vec2f(near(tile, 1, 0), near(tile, 0, 1));
    let bend = max(2.0 * tile.x - before - after, vec2f(1e-3 * tile.x));
    let twist = 0.25 * (near(tile, 1, 1) + near(tile, -1, -1) - near(tile, 1, -1) - near(tile, -1, 1));
    let trace = bend.x + bend.y;
    let shift = 0.5 * (after - before) / bend;
    let pixel = 2.0 * tile.yz;
    let place = 2.0 * (tile.yz + shift) + 0.5;
    if bend.x * bend.y - twist * twist <= ROUND * trace * trace || margin(p.grid, place) < BORDER {
        return own;
    }

    var model = 0.0;
    for (var k = 0; k < 9; k++) {
        let i = index_of(pixel + MISFIT_REACH * vec2f(vec2i(k % 3, k / 3) - 1));
        model = max(model, frame[i] - residual[i]);
    }
    let deviations = (tile.x - MISFIT * model) / (RESPONSE_NOISE * now.noise);
    if deviations <= AIMED_THRESHOLD {
        return own;
    }
    let motion = motion_at(now, p.grid, place);
    let aimed = is_aimed(place, p.gap * motion);
    if (aimed || deviations > THRESHOLD) && is_new(now, place, motion) {
        let height = tile.x + 0.5 * dot(bend, shift * shift);
        let size = clamp(8.0 * height / trace - 2.5, 1.0, 30.0);
        own.expected = Blob(place, vec2f(size), 0.0, height / response_to(size));
        own.place_doubt = 100.0;
        own.standing = select(STRANGER, TRACKED, aimed || p.aimed == UNLOGGED);
    }
    return own;
}

@compute @workgroup_size(GROUP)
fn main(@builtin(local_invocation_index) thread: u32) {
    var now = scene[0];
    let each = (p.tiles + GROUP - 1u) / GROUP;
    let start = thread * each;
    let end = min(start + each, p.tiles);
    // A geometric mean pays little heed to tiles with a new dot. Flat ones, as where the sensor saturates, have no say.
    var logs = vec4f(0.0);
    for (var k = start; k < end; k++) {
        let level = tiles[k].w / TILE_NOISE;
        logs += select(vec4f(0.0), vec4f(log(max(level, LEAST_NOISE)), 1.0, 0.0, 0.0), level > 0.1 * LEAST_NOISE);
        logs.z += residual[k * p.grid.height / p.tiles * p.grid.stride + k * SCATTER % p.grid.width];
    }
    let sums = sum_over_group(thread, mat2x4f(logs, vec4f(0.0)))[0];
    now.noise = exp((sums.x + log(LEAST_NOISE)) / (sums.y + 1.0));
    now.level = sums.z / f32(p.tiles);

    var own_count = 0u;
    for (var k = start; k < end; k++) {
        own_count += u32(dot_in(tiles[k], now).expected.peak > 0.0);
    }
    found[thread] = own_count;
    workgroupBarrier();
    storageBarrier();
    if own_count == 0u && thread != GROUP - 1u {
        return;
    }
    var before = 0u;
    for (var other = 0u; other < thread; other++) {
        before += found[other];
    }
    for (var k = start; k < end; k++) {
        let own = dot_in(tiles[k], now);
        if own.expected.peak > 0.0 && before < MOST_NEW {
            let slot = slot_of(now, now.count + before);
            blobs[slot] = own.expected;
            dots[slot] = own;
            before++;
        }
    }
    if thread == GROUP - 1u {
        // In a full ring, new dots take the slots of the oldest.
        let all = now.count + min(before, MOST_NEW);
        now.born += min(before, MOST_NEW);
        now.count = min(all, DOT_SLOTS);
        now.first = slot_of(now, all - now.count);
        scene[0] = now;
    }
}
