// Accumulates light and fires, in integers so that one seed gives one stream on every device.
// A thread owns the 32 pixels of one output word.

struct Fire {
    // In each frame.
    words: u32,
    frames: u32,
    keep_excess: u32,
}

@group(0) @binding(0) var<uniform> p: Fire;
@group(0) @binding(1) var<storage> light: array<u32>;
@group(0) @binding(2) var<storage, read_write> charge: array<u32>;
@group(0) @binding(3) var<storage, read_write> bits: array<u32>;

const THRESHOLD: u32 = 1u << 20u;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.words {
        return;
    }
    for (var frame = 0u; frame < p.frames; frame++) {
        var word = 0u;
        for (var bit = 0u; bit < 32u; bit++) {
            let pixel = 32u * id.x + bit;
            var held = charge[pixel] + light[32u * p.words * frame + pixel];
            if held >= THRESHOLD {
                word |= 1u << bit;
                // A pixel fires once a frame at most, so charge beyond a second spike's is lost.
                held = min(held - THRESHOLD, THRESHOLD - 1u) * p.keep_excess;
            }
            charge[pixel] = held;
        }
        bits[p.words * frame + id.x] = word;
    }
}
