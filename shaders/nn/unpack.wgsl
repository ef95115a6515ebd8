// A tile of the spikes in some frames, mirrored beyond the image and the recording, as a network's input.
// A thread owns a place of the tile, if its row is in this band.
//!include correction

struct Unpack {
    grid: Grid,
    ring: Ring,
    rows: vec2u,
    // As in `gather`.
    origin: vec2i,
    size: vec2u,
    // The first frame and the recording's end, from the start of the ring's first word, which is frame 0 if the first
    // frame is before that.
    first: i32,
    end: i32,
    frames: u32,
    calibrated: u32,
}

// Taken from every spike and every silence, so that the inputs' mean is near 0.
const USUAL_RATE: f32 = 0.25;

@group(0) @binding(0) var<uniform> p: Unpack;
@group(0) @binding(1) var<storage> words: array<u32>;
@group(0) @binding(2) var<storage> corrections: array<u32>;
@group(0) @binding(3) var<storage, read_write> tile: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = mirror(p.origin.y + i32(id.y), p.grid.height);
    if any(id.xy >= p.size) || y < p.rows.x || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + mirror(p.origin.x + i32(id.x), p.grid.width);
    var line = vec2f(1.0, 0.0);
    if p.calibrated != 0u {
        line = correction_line(corrections[pixel]);
    }
    for (var k = 0u; k < p.frames; k++) {
        let after = abs(p.first + i32(k));
        let frame = u32(max(min(after, 2 * (p.end - 1) - after), 0));
        let spike = f32((words[in_ring(p.ring, frame / 32u, pixel)] >> (frame % 32u)) & 1u);
        tile[(k * p.size.y + id.y) * p.size.x + id.x] = (spike - line.y) * line.x - USUAL_RATE;
    }
}
