// Range scaling: a frame as stored, in tight rows, becomes a plane of counts above ambient. A thread owns a pixel.

struct Scale {
    grid: Grid,
    ambient: f32,
    // Counts in a unit of the samples.
    gain: f32,
    // Whether samples are f32, and not u16.
    floats: u32,
}

// Keeps every later sum of squares finite.
const LARGEST: f32 = 1e6;

@group(0) @binding(0) var<uniform> p: Scale;
@group(0) @binding(1) var<storage> samples: array<u32>;
@group(0) @binding(2) var<storage, read_write> counts: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    var value = p.ambient;
    if id.x < p.grid.width {
        let i = id.y * p.grid.width + id.x;
        if p.floats != 0u {
            value = bitcast<f32>(samples[i]);
        } else {
            value = f32(extractBits(samples[i / 2u], 16u * (i % 2u), 16u));
        }
    }
    counts[id.y * p.grid.stride + id.x] = clamp((value - p.ambient) * p.gain, -LARGEST, LARGEST);
}
