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
