// Bit scans in a word of one pixel's spikes. Bit n is frame n.

// Stands for a spike where the search found none at all.
const NEVER: i32 = 16000;

fn frames_below(n: i32) -> u32 {
    return select((1u << u32(max(n, 0))) - 1u, 0xffffffffu, n >= 32);
}

fn first_spike(bits: u32, otherwise: i32) -> i32 {
    return select(otherwise, i32(firstTrailingBit(bits)), bits != 0u);
}

fn last_spike(bits: u32, otherwise: i32) -> i32 {
    return select(otherwise, i32(firstLeadingBit(bits)), bits != 0u);
}

// The frames of a spike before the word and one after it, as `neighbours` stores them.
fn unpack_pair(pair: u32) -> vec2i {
    return vec2i(i32(pair << 16u) >> 16u, i32(pair) >> 16u);
}

// One over the interval around a frame.
fn rate_at(word: u32, pair: u32, frame: i32) -> f32 {
    let outside = unpack_pair(pair);
    let earlier = frames_below(frame);
    return 1.0 / f32(first_spike(word & ~earlier, outside.y) - last_spike(word & earlier, outside.x));
}
