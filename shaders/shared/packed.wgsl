// A pixel's word is a grey f32, or red, green and blue as floats of 11, 11 and 10 bits with 3 of exponent.
// Those floats run from BLACK to BLACK + SPAN, and unpack with a shift and a mask.

const BLACK: f32 = 1.0 / 128.0;
const SPAN: f32 = 2.0 - 2.0 * BLACK;
const FIELDS = vec3u(0x7ffu << 15u, 0x7ffu << 15u, 0x3ffu << 16u);

fn pack(colour: vec3f, channels: u32) -> u32 {
    let half_step = vec3u(1u << 14u, 1u << 14u, 1u << 15u);
    let fields = (bitcast<vec3u>(saturate(colour) * SPAN + BLACK) + half_step) & FIELDS;
    return select((fields.x >> 15u) | (fields.y >> 4u) | (fields.z << 6u), bitcast<u32>(saturate(colour.x)), channels == 1u);
}

// A pixel before `to_rates`: filters are linear, so that can wait. Grey is in x alone.
fn fields(word: u32, channels: u32) -> vec3f {
    // What depends on `channels` is worked out once for all of a thread's pixels.
    let grey = channels == 1u;
    let shifted = vec3u(word << select(15u, 0u, grey), word << 4u, word >> 6u);
    let black = bitcast<u32>(BLACK);
    return bitcast<vec3f>((shifted & vec3u(select(FIELDS.x, 0xffffffffu, grey), FIELDS.yz)) | vec3u(select(black, 0u, grey), black, black));
}
