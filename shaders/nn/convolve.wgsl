// A layer of a network: a convolution over time, rows and columns with no padding, then its bias, skip and activation.
// Tensors are [frame][row][column][channel]. As a matrix product, a workgroup owns 128 places and 32 channels, and a
// thread 4 places and 8 channels.

// The engine makes this f16 where the adapter has it. Only products of 16 terms are summed at that precision.
alias Half = f32;

struct Convolve {
    // Frames, rows, columns and channels. The output's are from before any enlarging.
    input: vec4u,
    output: vec4u,
    // The kernel's frames and side, and its steps in time and in space.
    taps: vec4u,
    // Rows and columns of the tensor whose middle is added, or 0.
    skip: vec2u,
    // Where the layer's weights start: a row of output channels for each input, and then the biases.
    start: u32,
    // Of the activation below 0.
    slope: f32,
    // Whether each place's channels become those of 2x2 places.
    enlarge: u32,
}

const PLACES: u32 = 128;
const CHANNELS: u32 = 32;
const CHUNK: u32 = 16;

@group(0) @binding(0) var<uniform> p: Convolve;
@group(0) @binding(1) var<storage> source: array<f32>;
@group(0) @binding(2) var<storage> weights: array<vec4f>;
@group(0) @binding(3) var<storage> skipped: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> sums: array<vec4f>;

var<workgroup> inputs: array<array<vec4<Half>, PLACES>, CHUNK / 4u>;
var<workgroup> factors: array<array<vec4<Half>, CHANNELS / 4u>, CHUNK>;

// The frame, row and column of a place in a frame of the output. Those past its end repeat the last.
fn place_at(frame: u32, index: u32) -> vec3u {
    let i = min(index, p.output.y * p.output.z - 1u);
    return vec3u(frame, i / p.output.z, i % p.output.z);
}

fn finish(at: vec3u, channel: u32, sum: vec4f, terms: u32) {
    let side = 1u + p.enlarge;
    let channels = p.output.w / (side * side);
    let part = channel / channels;
    let place = side * at.yz + vec2u(part / 2u, part % 2u);
    let size = side * p.output.yz;
    var value = sum + weights[(p.start + terms * p.output.w + channel) / 4u];
    if p.skip.x != 0u {
        let own = place + (p.skip - size) / 2u;
        value += skipped[(((at.x * p.skip.x + own.x) * p.skip.y + own.y) * channels + channel % channels) / 4u];
    }
    sums[(((at.x * size.x + place.x) * size.y + place.y) * channels + channel % channels) / 4u] = max(value, p.slope * value);
}

@compute @workgroup_size(PLACES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    // A row of the kernel is one run of the input.
    let run = p.taps.y * p.input.w;
    let terms = p.taps.x * p.taps.y * run;
    let corner = place_at(group.z, group.x * PLACES + thread) * p.taps.zww;
    var address = ((corner.x * p.input.y + corner.y) * p.input.z + corner.z) * p.input.w;
    var in_run = 0u;
    var row = 0u;
    let quads = 2u * (thread % 4u);
    let places = thread / 4u + vec4u(0u, 32u, 64u, 96u);
    var low = mat4x4f();
    var high = mat4x4f();
    for (var first = 0u; first < terms; first += CHUNK) {
        for (var quad = 0u; quad < CHUNK / 4u; quad++) {
            var four = vec4f();
            for (var k = 0u; k < 4u && first + 4u * quad + k < terms; k++) {
                four[k] = source[address + in_run];
                in_run++;
                if in_run == run {
                    in_run = 0u;
                    row = (row + 1u) % p.taps.y;
                    address += select(1u, p.input.y - p.taps.y + 1u, row == 0u) * p.input.z * p.input.w;
                }
            }
            inputs[quad][thread] = vec4<Half>(four);
        }
        let term = min(first + thread / 8u, terms);
        let channel = min(group.y * CHANNELS + 4u * (thread % 8u), p.output.w - 4u);
        factors[thread / 8u][thread % 8u] = vec4<Half>(weights[(p.start + term * p.output.w + channel) / 4u]);
        workgroupBarrier();
        var low_part = mat4x4<Half>();
        var high_part = mat4x4<Half>();
        for (var quad = 0u; quad < CHUNK / 4u; quad++) {
            let k = 4u * quad;
            let own = mat4x4(inputs[quad][places.x], inputs[quad][places.y], inputs[quad][places.z], inputs[quad][places.w]);
            low_part += mat4x4(factors[k][quads], factors[k + 1u][quads], factors[k + 2u][quads], factors[k + 3u][quads]) * own;
            high_part += mat4x4(factors[k][quads + 1u], factors[k + 1u][quads + 1u], factors[k + 2u][quads + 1u], factors[k + 3u][quads + 1u]) * own;
        }
        low += mat4x4f(low_part);
        high += mat4x4f(high_part);
        workgroupBarrier();
    }
    let channel = group.y * CHANNELS + 4u * quads;
    for (var k = 0u; k < 4u; k++) {
        let index = group.x * PLACES + places[k];
        if index < p.output.y * p.output.z && channel < p.output.w {
            finish(place_at(group.z, index), channel, low[k], terms);
            finish(place_at(group.z, index), channel + 4u, high[k], terms);
        }
    }
}
