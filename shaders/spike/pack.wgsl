// Turns up to 32 stored frames into one upright word a pixel. A thread owns a pixel.

struct Pack {
    grid: Grid,
    ring: Ring,
    rows: vec2u,
    count: u32,
    frame_bytes: u32,
    row_bits: u32,
    flip: u32,
    mirror: u32,
}

@group(0) @binding(0) var<uniform> p: Pack;
@group(0) @binding(1) var<storage> frames: array<u32>;
@group(0) @binding(2) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    var word = 0u;
    if id.x < p.grid.width {
        let row = select(y, p.grid.height - 1u - y, p.flip != 0u);
        let bit = row * p.row_bits + select(id.x, p.grid.width - 1u - id.x, p.mirror != 0u);
        for (var frame = 0u; frame < p.count; frame++) {
            let at = frame * 8u * p.frame_bytes + bit;
            word |= extractBits(frames[at / 32u], at % 32u, 1u) << frame;
        }
    }
    words[in_ring(p.ring, 0u, pixel)] = word;
}
