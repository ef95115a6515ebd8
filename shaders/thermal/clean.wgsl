// Mends stuck pixels, and takes away the fixed pattern: the running mean of what the dots leave unexplained.
// A thread owns a pixel.

struct Clean {
    grid: Grid,
    // The last residual's share in the pattern. With 0 there is neither yet.
    learning: f32,
}

// A pixel is stuck if it is this many times its neighbours' range from their middle. No dot is so sharp.
const STUCK: f32 = 3.5;
// Counts. Without it, the rounding of a smooth image would look stuck.
const LEAST_RANGE: f32 = 1.0;
// Times the noise. After the first frame, more of a residual than this is the scene's, and not the sensor's.
const MOST_CHANGE: f32 = 3.0;

@group(0) @binding(0) var<uniform> p: Clean;
@group(0) @binding(1) var<storage> counts: array<f32>;
@group(0) @binding(2) var<storage> residual: array<f32>;
@group(0) @binding(3) var<storage> scene: array<Scene>;
@group(0) @binding(4) var<storage, read_write> pattern: array<f32>;
@group(0) @binding(5) var<storage, read_write> frame: array<f32>;

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let own = counts[mirrored(p.grid, i32(id.x), i32(id.y))];
    // The two lowest neighbours and the two highest. The second of each counts, as one may be stuck too.
    var low = vec2f(1e30);
    var high = vec2f(-1e30);
    for (var k = 0; k < 9; k += select(1, 2, k == 3)) {
        let other = counts[mirrored(p.grid, i32(id.x) + k % 3 - 1, i32(id.y) + k / 3 - 1)];
        low = min(low, vec2f(other, max(low.x, other)));
        high = max(high, vec2f(other, min(high.x, other)));
    }
    let middle = 0.5 * (low.y + high.y);
    let mended = select(own, middle, abs(own - middle) > STUCK * max(high.y - low.y, LEAST_RANGE));
    let i = id.y * p.grid.stride + id.x;
    var learned = 0.0;
    if p.learning > 0.0 {
        let most = select(1e30, MOST_CHANGE * scene[0].noise, p.learning < 1.0);
        learned = pattern[i] + scene[0].level + p.learning * clamp(residual[i] - scene[0].level, -most, most);
    }
    pattern[i] = learned;
    frame[i] = mended - learned;
}
