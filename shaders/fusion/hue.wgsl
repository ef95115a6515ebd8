// Green minus a pixel's own colour, estimated along whichever of its row and column is smoother in that difference.
// Only red and blue pixels' values mean anything. A thread owns a pixel of one mosaic, and a workgroup shares
// the estimates of its 16x16 pixels and their margin.

struct Hue {
    grid: Grid,
    count: u32,
}

@group(0) @binding(0) var<uniform> p: Hue;
@group(0) @binding(1) var<storage> mosaics: array<f32>;
@group(0) @binding(2) var<storage, read_write> hues: array<f32>;

// The workgroup's pixels with five more each way, and the roughness of those with two more.
var<workgroup> pixels: array<f32, 26 * 26>;
var<workgroup> roughness: array<vec2f, 20 * 20>;
var<workgroup> row_sums: array<vec2f, 16 * 20>;

// The pixels `k` along a pixel's row and down its column.
fn both_ways(at: i32, k: i32) -> vec2f {
    return vec2f(pixels[at + k], pixels[at + 26 * k]);
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let own = vec2i(id.xy % 16u);
    let origin = vec2i(id.xy) - own - 5;
    for (var i = i32(thread); i < 26 * 26; i += 256) {
        pixels[i] = mosaics[id.z * p.grid.plane + mirrored(p.grid, origin.x + i % 26, origin.y + i / 26)];
    }
    workgroupBarrier();
    for (var i = i32(thread); i < 20 * 20; i += 256) {
        let at = (i / 20 + 3) * 26 + i % 20 + 3;
        let outer = both_ways(at, -3) - both_ways(at, 3) + both_ways(at, -1) - both_ways(at, 1);
        roughness[i] = abs(outer + 2.0 * (both_ways(at, 2) - both_ways(at, -2)));
    }
    workgroupBarrier();
    for (var i = i32(thread); i < 16 * 20; i += 256) {
        let at = i / 16 * 20 + i % 16;
        row_sums[i] = roughness[at] + roughness[at + 1] + roughness[at + 2] + roughness[at + 3] + roughness[at + 4];
    }
    workgroupBarrier();
    if id.y >= p.grid.height {
        return;
    }
    let total = row_sums[thread] + row_sums[thread + 16u] + row_sums[thread + 32u] + row_sums[thread + 48u] + row_sums[thread + 64u];
    let rough = (total * total) * (total * total) + 1e-8;
    let at = (own.y + 5) * 26 + own.x + 5;
    let opposite = 7.0 * (both_ways(at, -1) + both_ways(at, 1)) + both_ways(at, -3) + both_ways(at, 3);
    let hue = (opposite - 4.0 * (2.0 * pixels[at] + both_ways(at, -2) + both_ways(at, 2))) / 16.0;
    hues[id.z * p.grid.plane + id.y * p.grid.stride + id.x] = mix(hue.x, hue.y, rough.x / (rough.x + rough.y));
}
