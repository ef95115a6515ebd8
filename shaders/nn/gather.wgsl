// A tile of some planes, mirrored beyond their edges, as a network's input. There is a plane for each frame and
// channel. A thread owns a place of the tile in one frame.

struct Gather {
    grid: Grid,
    // The tile's first column and row in the planes, and its columns and rows.
    origin: vec2i,
    size: vec2u,
    frames: u32,
    channels: u32,
}

@group(0) @binding(0) var<uniform> p: Gather;
@group(0) @binding(1) var<storage> planes: array<f32>;
@group(0) @binding(2) var<storage, read_write> tile: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= p.size) {
        return;
    }
    let pixel = mirrored(p.grid, p.origin.x + i32(id.x), p.origin.y + i32(id.y));
    for (var channel = 0u; channel < p.channels; channel++) {
        let place = (id.z * p.size.y + id.y) * p.size.x + id.x;
        tile[place * p.channels + channel] = planes[(id.z * p.channels + channel) * p.grid.plane + pixel];
    }
}
