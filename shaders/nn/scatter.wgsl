// Puts a network's output for a tile into planes, as a change to others or by itself. A thread owns a pixel.

struct Scatter {
    grid: Grid,
    // The tile's first column and row in the planes, and its columns and rows of pixels.
    origin: vec2i,
    size: vec2u,
    // The least and the most that a result may be.
    limits: vec2f,
    // Each place of the output covers so many pixels a side, and has so many channels in all.
    cell: u32,
    depth: u32,
    channels: u32,
    gain: f32,
    // Whether `bases` has a plane to add for each channel, and after those one that multiplies the gain.
    based: u32,
    scaled: u32,
}

@group(0) @binding(0) var<uniform> p: Scatter;
@group(0) @binding(1) var<storage> tile: array<f32>;
@group(0) @binding(2) var<storage> bases: array<f32>;
@group(0) @binding(3) var<storage, read_write> planes: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let at = vec2u(p.origin + vec2i(id.xy));
    if any(id.xy >= p.size) || at.x >= p.grid.stride || at.y >= p.grid.height {
        return;
    }
    let pixel = at.y * p.grid.stride + at.x;
    let place = id.y / p.cell * (p.size.x / p.cell) + id.x / p.cell;
    let start = place * p.depth + (id.y % p.cell * p.cell + id.x % p.cell) * p.channels;
    var gain = p.gain;
    if p.scaled != 0u {
        gain *= bases[p.channels * p.grid.plane + pixel];
    }
    for (var channel = 0u; channel < p.channels; channel++) {
        var value = gain * tile[start + channel];
        if p.based != 0u {
            value += bases[channel * p.grid.plane + pixel];
        }
        planes[channel * p.grid.plane + pixel] = clamp(value, p.limits.x, p.limits.y);
    }
}
