// Structs that many kernels take. Every shader sees them.

// The shape of a plane. Rows are padded to whole CPU vectors, and kernels write the padding too.
struct Grid {
    width: u32,
    height: u32,
    stride: u32,
    plane: u32,
}

// One band of a ring of planes, as a dispatch sees it.
struct Ring {
    // The slot of the dispatch's plane 0.
    first: u32,
    depth: u32,
    // Elements in the band's part of one plane, and in the rows above it.
    plane: u32,
    skipped: u32,
}

// How rates become the samples of output images.
struct Display {
    gains: vec3f,
    power: f32,
    sample_bytes: u32,
    channels: u32,
    // In words.
    row: u32,
    image: u32,
}

// A Gaussian patch of heat. With a peak of 0 there is none.
struct Blob {
    place: vec2f,
    variance: vec2f,
    covariance: f32,
    peak: f32,
}

// Dots take the slots of a ring in the order in which they are found.
const DOT_SLOTS: u32 = 8192;

// A dot's standing. Only tracked ones are reported; the rest are fitted so that they don't disturb their neighbours.
const TRACKED: f32 = 1.0;
// It is not in the log, or it doesn't behave as a dot.
const STRANGER: f32 = 0.0;
// Lucas-Kanade has lost it.
const LOST: f32 = -1.0;

// What the tracker knows of a dot, apart from its blob in this frame.
struct Dot {
    // Its blob as predicted for this frame, and as it was in the frame before.
    expected: Blob,
    former: Blob,
    // Its own motion in a frame, beside the scene's.
    parallax: vec2f,
    // How far from its blob the last fit saw it.
    offset: vec2f,
    // Where Lucas-Kanade had it in the frame before, and the motion from there.
    followed: vec2f,
    flow: vec2f,
    // The prediction's variances along an axis.
    place_doubt: f32,
    cross_doubt: f32,
    parallax_doubt: f32,
    // The inverse variance of its place, as this frame alone shows it.
    information: f32,
    // The heat that the last fit saw, over its blob's.
    gain: f32,
    // Its part of the heat at its place, where others overlap it.
    share: f32,
    // Frames since it was found, and how many of them were looked at.
    age: f32,
    looks: f32,
    standing: f32,
    // The signal-to-noise ratio of its heat.
    contrast: f32,
    // The least heat that it has had. A dot never warms, so one that does has become something else.
    least_heat: f32,
    // The inverse variance of its heat, as a share of it.
    clarity: f32,
}

// What all dots share.
struct Scene {
    // Affine motion in a frame: at the middle, and its change along each axis.
    shift: vec2f,
    per_x: vec2f,
    per_y: vec2f,
    // The white noise that would hide a dot as well as the real noise and clutter do.
    noise: f32,
    // The residual's mean.
    level: f32,
    // The material: in a frame, a dot's variance grows by `spread` and the logarithm of its heat falls by `cooling`.
    spread: f32,
    cooling: f32,
    // The slots in use, of which the last `born` are new in this frame.
    first: u32,
    count: u32,
    born: u32,
    padding: u32,
}

fn last_pixel(grid: Grid) -> vec2f {
    return vec2f(f32(grid.width - 1u), f32(grid.height - 1u));
}

// Where element `index` of the dispatch's plane `k` is.
fn in_ring(ring: Ring, k: u32, index: u32) -> u32 {
    let slot = ring.first + k;
    return select(slot, slot - ring.depth, slot >= ring.depth) * ring.plane + index - ring.skipped;
}

// How far a reflection goes on. The limit keeps all that a CPU vector needs at an edge within one load.
const MIRROR_DEPTH: i32 = 8;

// Reflects about the edge pixel, which keeps a mosaic's pattern.
fn mirror(i: i32, size: u32) -> u32 {
    let last = i32(size) - 1;
    let j = max(i, min(-i, MIRROR_DEPTH));
    return u32(max(min(j, max(2 * last - j, last - MIRROR_DEPTH)), 0));
}

fn mirrored(grid: Grid, x: i32, y: i32) -> u32 {
    return mirror(y, grid.height) * grid.stride + mirror(x, grid.width);
}

// A pixel's place in its 2x2 block.
fn site(x: u32, y: u32) -> u32 {
    return (x & 1u) + 2u * (y & 1u);
}
