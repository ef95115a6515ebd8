// One Gauss-Newton step for each dot's place, heat and shape, on what all the blobs leave of the frame. A plane under
// the dot is fitted too, and the prediction is a prior. A workgroup takes a dot at a time.
//!include dots
//!include sum

struct Fit {
    grid: Grid,
    gap: f32,
    stage: u32,
    // So many of the youngest dots are fitted, and a few more. `DOT_SLOTS` takes all.
    youngest: u32,
}

// Only measures.
const SENSE: u32 = 0;
// New dots aren't in the model yet, so an old dot that seems disturbed is left as it is.
const WARY: u32 = 1;
const FULL: u32 = 2;

const GROUP: u32 = 64;
// Those few are the dots with fewer looks than this, and one slot in so many, in case all the youngest have died.
const FEW_LOOKS: f32 = 8.0;
const SAMPLED: u32 = 16;
// Standard deviations.
const REACH: f32 = 3.5;
// The share of a shift that the plane leaves.
const SHIFT_LEFT: f32 = 0.88;
// A slope under a dot is a sign of texture, which the plane can't take away whole.
const SLOPE_MISLEADS: f32 = 0.5;
// The share of its neighbours' heat that a dot may take for its own, as no real dot is quite a Gaussian.
const OVERLAP_MISLEADS: f32 = 0.025;
// A dot whose gain is further than this from 1 has a new dot on it, or is not where it was looked for.
const SENSE_TOLERANCE: f32 = 0.5;
const WARY_TOLERANCE: f32 = 0.04;
// How far a dot's heat and shape stray from the material's in a frame. The young stray more, by the second over their age.
const CHANGE: f32 = 0.02;
const YOUNG_CHANGE: f32 = 0.1;
// The longest ellipse has this much difference between its variances, over their sum.
const LONGEST: f32 = 0.85;

@group(0) @binding(0) var<uniform> p: Fit;
@group(0) @binding(1) var<storage> frame: array<f32>;
@group(0) @binding(2) var<storage> residual: array<f32>;
@group(0) @binding(3) var<storage> scene: array<Scene>;
@group(0) @binding(4) var<storage, read_write> blobs: array<Blob>;
@group(0) @binding(5) var<storage, read_write> dots: array<Dot>;

var<workgroup> taken: Blob;

struct Moments {
    // Under the blob's own profile: the sums of the residual times 1, x and y, of the model, of the residual times the
    // products of x and y, and of the residual's square.
    sums: mat2x4f,
    // The plane's.
    slope: vec2f,
}

fn moments(blob: Blob, thread: u32) -> Moments {
    let reach = REACH * sqrt(blob.variance);
    let low = clamp(ceil(blob.place - reach), vec2f(0.0), last_pixel(p.grid));
    let high = clamp(floor(blob.place + reach), low, last_pixel(p.grid));
    let sides = high - low + 1.0;
    let count = u32(sides.x * sides.y);
    var sums = vec3f(0.0);
    for (var k = thread; k < count; k += GROUP) {
        let at = vec2u(low) + vec2u(k % u32(sides.x), k / u32(sides.x));
        sums += residual[at.y * p.grid.stride + at.x] * vec3f(1.0, vec2f(at) - 0.5 * (low + high));
    }
    let norms = f32(count) * vec3f(1.0, max(sides * sides - 1.0, vec2f(1.0)) / 12.0);
    let plane = sum_over_group(thread, mat2x4f(vec4f(sums, 0.0), vec4f(0.0)))[0].xyz / norms;
    let weights = precision_of(blob);
    var own = mat2x4f();
    for (var k = thread; k < count; k += GROUP) {
        let at = vec2u(low) + vec2u(k % u32(sides.x), k / u32(sides.x));
        let i = at.y * p.grid.stride + at.x;
        let d = vec2f(at) - blob.place;
        let left = residual[i] - dot(plane, vec3f(1.0, vec2f(at) - 0.5 * (low + high)));
        own += exp(-0.5 * dot(weights, products(d))) * mat2x4f(vec4f(left, left * d, frame[i] - residual[i]), left * vec4f(products(d), left));
    }
    return Moments(sum_over_group(thread, own), plane.yz);
}

// Towards the best blend of a measured change and the way to the prediction, each with its variance.
// Dots that overlap each see the others' errors, so a dot takes only its share.
fn step(seen: vec3f, seen_doubt: f32, expected: vec3f, expected_doubt: f32, share: f32) -> vec3f {
    let surprise = max(dot(seen - expected, seen - expected) - 9.0 * (seen_doubt + expected_doubt), 0.0);
    let prior = seen_doubt / (expected_doubt + surprise);
    return (seen + prior * expected) / (1.0 / share + prior);
}

fn shape_of(blob: Blob) -> vec3f {
    return vec3f(blob.variance, blob.covariance);
}

fn with_shape(place: vec2f, shape: vec3f, peak: f32, old_size: f32) -> Blob {
    let size = clamp(0.5 * (shape.x + shape.y), max(0.5 * old_size, 0.3), 2.0 * old_size);
    var stretch = vec2f(0.5 * (shape.x - shape.y), shape.z);
    stretch *= min(1.0, LONGEST * size / max(length(stretch), 1e-9));
    return Blob(place, size + vec2f(stretch.x, -stretch.x), stretch.y, peak);
}

fn update(slot: u32, blob: Blob, sums: mat2x4f, slope: vec2f) {
    var own = dots[slot];
    let noise = scene[0].noise;
    let area = area_of(blob);
    let size = size_of(blob);
    let weights = precision_of(blob);
    let heat = blob.peak * area;
    own.contrast = blob.peak * sqrt(area) / noise;
    own.share = heat / max(sums[0].w, heat);

    // The profile times a Gaussian is a Gaussian, whose mean and covariance give the dot's own.
    let total = max(heat + sums[0].x, 0.25 * heat);
    var mean = sums[0].yz / total;
    mean /= max(1.0, 1.5 * sqrt(dot(weights, products(mean))));
    let moved = dot(weights, products(mean));
    var reshape = 4.0 * ((0.5 * heat * shape_of(blob) + sums[1].xyz) / total - products(mean) - 0.5 * shape_of(blob));
    reshape *= min(1.0, size / max(length(reshape), 1e-9));
    let growth = dot(weights, reshape);
    own.offset = 2.0 * mean / SHIFT_LEFT;
    own.gain = total / heat * exp(moved);
    let brighten = own.gain / (1.0 + 0.25 * clamp(growth, -2.0, 2.0)) - 1.0;
    // The plane takes up a part of any change in heat.
    reshape += 0.5 * shape_of(blob) * (0.6 * growth + 1.5 * max(brighten / (1.0 + brighten), -0.3));

    // Where dots overlap, what looks like an old one's change is more likely a neighbour's.
    let settled = own.looks >= 2.0;
    let explained = select(1.0, pow(own.share, 8.0), settled) * 0.4 * blob.peak * blob.peak * (brighten * brighten + 2.0 * moved + 0.125 * dot(reshape, reshape) / (size * size));
    let unexplained = max(sums[1].w / (2.0 * area) - explained - 1.5 * noise * noise, 0.0);
    // The variance of the heat, as a share of it.
    let overlap = OVERLAP_MISLEADS * (1.0 / own.share - 1.0);
    let doubt = (noise * noise / area + unexplained + SLOPE_MISLEADS * size * squared(slope)) / (blob.peak * blob.peak) + overlap * overlap;
    own.clarity = 1.0 / doubt;
    let place_doubt = 2.0 * size * doubt / SHIFT_LEFT;
    let tolerance = select(WARY_TOLERANCE, SENSE_TOLERANCE, p.stage == SENSE);
    let disturbed = p.stage != FULL && settled && abs(own.gain - 1.0) > tolerance + 3.0 / own.contrast;
    let usable = !disturbed && margin(p.grid, blob.place) > -sqrt(size);
    own.information = select(0.0, own.share / place_doubt, usable);

    if usable && p.stage != SENSE {
        let change = select(2.0, CHANGE * sqrt(p.gap) + YOUNG_CHANGE * p.gap / own.age, settled);
        let share = select(sqrt(own.share), own.share, settled);
        let towards = vec3f(own.expected.place - blob.place, 0.0);
        let shift = step(vec3f(own.offset, 0.0), place_doubt, towards, own.place_doubt, share).xy;
        let warmer = step(vec3f(brighten, 0.0, 0.0), 2.0 * doubt, vec3f(own.expected.peak / blob.peak - 1.0, 0.0, 0.0), change * change, share).x;
        let wider = step(reshape / size, 16.0 * doubt, (shape_of(own.expected) - shape_of(blob)) / size, change * change, share);
        own.offset -= shift;
        blobs[slot] = with_shape(blob.place + shift, shape_of(blob) + size * wider, blob.peak * clamp(1.0 + warmer, 0.2, 8.0), size);
    }
    dots[slot] = own;
}

@compute @workgroup_size(GROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    for (var k = group.x; k < scene[0].count; k += DOT_GROUPS) {
        let slot = slot_of(scene[0], k);
        if thread == 0u {
            taken = blobs[slot];
            if k + p.youngest < scene[0].count && dots[slot].looks >= FEW_LOOKS && slot % SAMPLED != 0u {
                taken.peak = 0.0;
                dots[slot].information = 0.0;
            }
        }
        let blob = workgroupUniformLoad(&taken);
        if blob.peak > 0.0 {
            let found = moments(blob, thread);
            if thread == 0u {
                update(slot, blob, found.sums, found.slope);
            }
        }
    }
}
