// Adds Gaussian blobs to a plane. A workgroup owns a tile of 32x32 pixels, and first finds the blobs that touch it.
//!include dots

struct Splat {
    grid: Grid,
    // How many blobs there are, or `LIVE`, `BORN` or `REFITTED`.
    listed: u32,
    // 1 adds the blobs, and -1 takes them away.
    sign: f32,
    // Whether to start from `base`, and not from 0. `BORN` and `REFITTED` start from `sum` itself.
    on_base: u32,
}

// The scene's dots, and those of them that are new in this frame.
const LIVE: u32 = 0xffffffff;
const BORN: u32 = 0xfffffffe;
// The change from each dot's prediction to its blob. Where few were fitted, that is less to draw than all.
const REFITTED: u32 = 0xfffffffd;
// Standard deviations. A blob is lowered to end there without a step.
const REACH: f32 = 4.0;
const TILE: u32 = 32;

@group(0) @binding(0) var<uniform> p: Splat;
@group(0) @binding(1) var<storage> base: array<f32>;
@group(0) @binding(2) var<storage> scene: array<Scene>;
@group(0) @binding(3) var<storage> blobs: array<Blob>;
@group(0) @binding(4) var<storage> dots: array<Dot>;
@group(0) @binding(5) var<storage, read_write> sum: array<f32>;

// A bit for each blob, so that the order of the sum is fixed.
var<workgroup> touching: array<atomic<u32>, 2u * DOT_SLOTS / 32u>;

// The span's blobs, and then for `REFITTED` their predictions, negated. A peak of 0 leaves one out.
fn listed_blob(span: Scene, k: u32) -> Blob {
    let slot = slot_of(span, select(k, k - span.count, k >= span.count));
    var blob = blobs[slot];
    if p.listed == REFITTED && blob.peak > 0.0 {
        let expected = dots[slot].expected;
        if all(blob.place == expected.place) && blob.peak == expected.peak && all(blob.variance == expected.variance) {
            blob.peak = 0.0;
        } else if k >= span.count {
            blob = Blob(expected.place, expected.variance, expected.covariance, -expected.peak);
        }
    }
    return blob;
}

@compute @workgroup_size(32, 8)
fn main(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_id) local: vec3u, @builtin(local_invocation_index) thread: u32) {
    var span = scene[0];
    if p.listed == BORN {
        span.first = slot_of(span, span.count - span.born);
        span.count = span.born;
    } else if p.listed <= DOT_SLOTS {
        span.first = 0u;
        span.count = p.listed;
    }
    let middle = vec2f(tile.xy * TILE) + 0.5 * f32(TILE - 1u);
    let count = select(1u, 2u, p.listed == REFITTED) * span.count;
    for (var k = thread; k < count; k += 256u) {
        let blob = listed_blob(span, k);
        if blob.peak != 0.0 && all(abs(blob.place - middle) < REACH * sqrt(blob.variance) + 0.5 * f32(TILE)) {
            atomicOr(&touching[k / 32u], 1u << (k % 32u));
        }
    }
    workgroupBarrier();
    let x = tile.x * TILE + local.x;
    let rows = tile.y * TILE + local.y + vec4u(0u, 8u, 16u, 24u);
    var heat = vec4f(0.0);
    for (var word = 0u; 32u * word < count; word++) {
        for (var bits = atomicLoad(&touching[word]); bits != 0u; bits &= bits - 1u) {
            let blob = listed_blob(span, 32u * word + countTrailingZeros(bits));
            let weights = precision_of(blob);
            let dx = f32(x) - blob.place.x;
            let dy = vec4f(rows) - blob.place.y;
            let distance = weights.x * dx * dx + dy * (weights.y * dy + weights.z * dx);
            heat += blob.peak * max(exp(-0.5 * distance) - exp(-0.5 * REACH * REACH), vec4f(0.0));
        }
    }
    for (var k = 0u; k < 4u; k++) {
        if x < p.grid.stride && rows[k] < p.grid.height {
            let i = rows[k] * p.grid.stride + x;
            var start = 0.0;
            if p.listed == BORN || p.listed == REFITTED {
                start = sum[i];
            } else if p.on_base != 0u {
                start = base[i];
            }
            sum[i] = start + p.sign * heat[k];
        }
    }
}
