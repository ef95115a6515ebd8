// Finds the highest peak of the response in each tile of 8x8 half-size pixels. A thread owns a tile.

struct Detect {
    grid: Grid,
    // Tiles in a row.
    across: u32,
}

const TILE: u32 = 8;

@group(0) @binding(0) var<uniform> p: Detect;
@group(0) @binding(1) var<storage> response: array<f32>;
// The peak's height, or 0, its x and y, and the tile's mean absolute response.
@group(0) @binding(2) var<storage, read_write> tiles: array<vec4f>;

@compute @workgroup_size(8, 4)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.across || id.y * TILE >= p.grid.height {
        return;
    }
    var peak = vec3f(0.0);
    var sum = 0.0;
    for (var k = 0u; k < TILE * TILE; k++) {
        let at = vec2i(id.xy * TILE + vec2u(k / TILE, k % TILE));
        let own = response[mirrored(p.grid, at.x, at.y)];
        sum += abs(own);
        if own > peak.x && at.x < i32(p.grid.width) && at.y < i32(p.grid.height) {
            // Of equal neighbours, only the first is a peak.
            var is_peak = true;
            for (var n = 0; n < 4; n++) {
                let d = vec2i(n % 3 - 1, n / 3 - 1);
                is_peak &= own > response[mirrored(p.grid, at.x + d.x, at.y + d.y)] && own >= response[mirrored(p.grid, at.x - d.x, at.y - d.y)];
            }
            peak = select(peak, vec3f(own, vec2f(at)), is_peak);
        }
    }
    tiles[id.y * p.across + id.x] = vec4f(peak, sum / f32(TILE * TILE));
}
