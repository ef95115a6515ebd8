// What the spikes say against an estimate of the scene. A pixel gathers one spike's light in each interval, so its TFI
// should be the estimate's mean over that interval. This is TFI less that mean, averaged over two frames.
// A thread owns a pixel.
//!include correction
//!include scan

struct Surprise {
    grid: Grid,
    words_ring: Ring,
    // The estimate's mosaics, each of which stands for two frames.
    ring: Ring,
    out: Ring,
    rows: vec2u,
    // From the word's start: the first of the two frames, the recording's end, and the start of the first mosaic.
    frame: i32,
    end: i32,
    opening: i32,
    count: u32,
    calibrated: u32,
}

@group(0) @binding(0) var<uniform> p: Surprise;
@group(0) @binding(1) var<storage> words: array<u32>;
@group(0) @binding(2) var<storage> pairs: array<u32>;
@group(0) @binding(3) var<storage> corrections: array<u32>;
@group(0) @binding(4) var<storage> mosaics: array<f32>;
@group(0) @binding(5) var<storage, read_write> surprises: array<f32>;

fn surprise_at(pixel: u32, frame: i32) -> f32 {
    let word = words[in_ring(p.words_ring, 0u, pixel)];
    let outside = unpack_pair(pairs[pixel - p.words_ring.skipped]);
    let spikes = vec2i(last_spike(word & frames_below(frame), outside.x), first_spike(word & ~frames_below(frame), outside.y));
    var rate = 1.0 / f32(spikes.y - spikes.x);
    if p.calibrated != 0u {
        rate = corrected(rate, corrections[pixel]);
    }
    let start = clamp(spikes.x - p.opening, 0, 2 * i32(p.count) - 1);
    let end = clamp(spikes.y - p.opening, start + 1, 2 * i32(p.count));
    var light = 0.0;
    for (var k = start / 2; 2 * k < end; k++) {
        light += f32(min(end, 2 * k + 2) - max(start, 2 * k)) * mosaics[in_ring(p.ring, u32(k), pixel)];
    }
    return rate - light / f32(end - start);
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let y = p.rows.x + id.y;
    if id.x >= p.grid.stride || y >= p.rows.y {
        return;
    }
    let pixel = y * p.grid.stride + id.x;
    surprises[in_ring(p.out, 0u, pixel)] = 0.5 * (surprise_at(pixel, p.frame) + surprise_at(pixel, min(p.frame + 1, p.end - 1)));
}
