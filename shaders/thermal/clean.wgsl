// Turns a frame as stored, in tight rows, into counts above ambient. Mends stuck pixels, and takes away the fixed
// pattern: the running mean of what the dots leave unexplained. A thread owns a pixel.

struct Clean {
    grid: Grid,
    ambient: f32,
    // Counts in a unit of the samples.
    gain: f32,
    // Whether samples are f32, and not u16.
    floats: u32,
    // The last residual's share in the pattern. With 0 there is neither yet.
    learning: f32,
}

// Keeps every later sum of squares finite.
const LARGEST: f32 = 1e6;
// Times the noise. A pixel that is nearer than this to those above and below it is sound, which settles most.
const SUSPECT: f32 = 8.0;
// Another is stuck if it is this many times its neighbours' range from their middle. No dot is so sharp.
const STUCK: f32 = 3.5;
// Counts. Without it, the rounding of a smooth image would look stuck.
const LEAST_RANGE: f32 = 1.0;
// Times the noise. After the first frame, more of a residual than this is the scene's, and not the sensor's.
const MOST_CHANGE: f32 = 3.0;

@group(0) @binding(0) var<uniform> p: Clean;
@group(0) @binding(1) var<storage> samples: array<u32>;
@group(0) @binding(2) var<storage> residual: array<f32>;
@group(0) @binding(3) var<storage> scene: array<Scene>;
@group(0) @binding(4) var<storage, read_write> pattern: array<f32>;
@group(0) @binding(5) var<storage, read_write> frame: array<f32>;

fn count_at(x: i32, y: i32) -> f32 {
    let i = mirror(y, p.grid.height) * p.grid.width + mirror(x, p.grid.width);
    var value: f32;
    if p.floats != 0u {
        value = bitcast<f32>(samples[i]);
    } else {
        value = f32(extractBits(samples[i / 2u], 16u * (i % 2u), 16u));
    }
    return clamp((value - p.ambient) * p.gain, -LARGEST, LARGEST);
}

fn mended(x: i32, y: i32) -> f32 {
    let own = count_at(x, y);
    if max(abs(own - count_at(x, y - 1)), abs(own - count_at(x, y + 1))) <= SUSPECT * scene[0].noise {
        return own;
    }
    // The two lowest neighbours and the two highest. The second of each counts, as one may be stuck too.
    var low = vec2f(1e30);
    var high = vec2f(-1e30);
    for (var k = 0; k < 9; k += select(1, 2, k == 3)) {
        let other = count_at(x + k % 3 - 1, y + k / 3 - 1);
        low = min(low, vec2f(other, max(low.x, other)));
        high = max(high, vec2f(other, min(high.x, other)));
    }
    let middle = 0.5 * (low.y + high.y);
    return select(own, middle, abs(own - middle) > STUCK * max(high.y - low.y, LEAST_RANGE));
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= p.grid.stride || id.y >= p.grid.height {
        return;
    }
    let i = id.y * p.grid.stride + id.x;
    var learned = 0.0;
    if p.learning > 0.0 {
        let most = select(1e30, MOST_CHANGE * scene[0].noise, p.learning < 1.0);
        learned = pattern[i] + scene[0].level + p.learning * clamp(residual[i] - scene[0].level, -most, most);
    }
    pattern[i] = learned;
    frame[i] = mended(i32(id.x), i32(id.y)) - learned;
}
