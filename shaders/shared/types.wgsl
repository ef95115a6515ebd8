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
