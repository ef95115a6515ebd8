//! Bit scans in words of spikes, the twin of `shared/scan.wgsl`.

use crate::kernels::prelude::*;

#[inline(always)]
pub fn frames_below(n: i32) -> u32 {
    ((1u64 << n.clamp(0, 32)) - 1) as u32
}

/// Only AVX-512 scans vectors, but every instruction set converts them to floats, whose exponents are the answer.
#[inline(always)]
fn exponent<S: Simd>(value: Floats<S>) -> Ints<S> {
    (value.bitcast::<Ints<S>>() >> 23) - 127
}

#[inline(always)]
pub fn first_spike<S: Simd>(bits: Words<S>, otherwise: Ints<S>) -> Ints<S> {
    bits.simd_eq(0).select(otherwise, exponent((bits & !(bits - 1)).to_float()))
}

#[inline(always)]
pub fn last_spike<S: Simd>(bits: Words<S>, otherwise: Ints<S>) -> Ints<S> {
    // With the bit below the highest clear, the conversion can't round up to the next power.
    bits.simd_eq(0).select(otherwise, exponent((bits & !(bits >> 1)).to_float()))
}

#[inline(always)]
pub fn unpack_pair<S: Simd>(pair: Words<S>) -> [Ints<S>; 2] {
    let pair: Ints<S> = pair.bitcast();
    [(pair << 16) >> 16, pair >> 16]
}

/// The last spike before a frame, and the first at or after it.
#[inline(always)]
pub fn spikes_around<S: Simd>(word: Words<S>, pair: Words<S>, frame: i32) -> [Ints<S>; 2] {
    let ([before, after], earlier) = (unpack_pair(pair), frames_below(frame));
    [last_spike(word & earlier, before), first_spike(word & !earlier, after)]
}

#[inline(always)]
pub fn rate_at<S: Simd>(word: Words<S>, pair: Words<S>, frame: i32) -> Floats<S> {
    let [last, next] = spikes_around(word, pair, frame);
    word.simd.float(1.0) / (next - last).to_float::<Floats<S>>()
}

/// [`rate_at`] along a row.
#[inline(always)]
pub fn rates_at<S: Simd>(simd: S, words: &[u32], pairs: &[u32], frame: i32, out: &mut [f32]) {
    let inputs = words.as_chunks().0.iter().zip(pairs.as_chunks().0);
    for (out, (word, pair)) in out.as_chunks_mut().0.iter_mut().zip(inputs) {
        *out = rate_at(Words::load_array(simd, *word), Words::load_array(simd, *pair), frame).to_array();
    }
}
