//! Bits to bytes and back, 64 at a time. The lowest bit comes first.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64};

use crate::kernels::vectorised;

/// The eight bytes from `at` on, with zeros past the end.
#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    let rest = bytes.get(at..).unwrap_or_default();
    match rest.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// A lane for each of the 64 bits from byte `at` on.
#[inline(always)]
pub fn lanes_at<S: Simd>(simd: S, bytes: &[u8], at: usize) -> mask8x64<S> {
    mask8x64::from_bitmask(simd, word_at(bytes, at))
}

/// Spreads the bits from bit `start` on over `values`, as 0 and 1.
#[inline(always)]
pub fn unpack<S: Simd>(simd: S, bytes: &[u8], start: usize, values: &mut [u8]) {
    let (one, zero, shift) = (u8x64::splat(simd, 1), u8x64::splat(simd, 0), start % 8);
    for (values, at) in values.chunks_mut(64).zip((start / 8..).step_by(8)) {
        let word = word_at(bytes, at) >> shift | word_at(bytes, at + 1) << (8 - shift);
        let spread = mask8x64::from_bitmask(simd, word).select(one, zero);
        match values.first_chunk_mut() {
            Some(whole) => spread.store_array(whole),
            None => values.copy_from_slice(&spread.as_slice()[..values.len()]),
        }
    }
}

/// Fills `packed` with one bit for each of `bytes`: whether `bit` is set in it. `bytes` has whole groups of 64.
#[inline(always)]
pub fn pack<S: Simd>(simd: S, bytes: &[u8], bit: u8, packed: &mut [u8]) {
    for (bytes, packed) in bytes.as_chunks().0.iter().zip(packed.chunks_mut(8)) {
        let bits = (u8x64::load_array(simd, *bytes) & bit).simd_ne(0).to_bitmask().to_le_bytes();
        match packed.first_chunk_mut() {
            Some(whole) => *whole = bits,
            None => packed.iter_mut().zip(bits).for_each(|(byte, bits)| *byte = bits),
        }
    }
}

/// How many of the first 255 frames have each bit set.
pub fn counts(frames: &[u8], frame_bytes: usize) -> Vec<u8> {
    let mut counts = vec![[0; 64]; frame_bytes.div_ceil(8)];
    vectorised!(simd => {
        for (counts, at) in counts.iter_mut().zip((0..).step_by(8)) {
            let mut sum = u8x64::splat(simd, 0);
            for frame in frames.chunks_exact(frame_bytes).take(255) {
                sum = lanes_at(simd, frame, at).select(sum + 1, sum);
            }
            sum.store_array(counts);
        }
    });
    let mut counts = counts.into_flattened();
    counts.truncate(8 * frame_bytes);
    counts
}

/// The bytes that start so many bits into each of these.
pub fn shifted(bytes: &[u8], bits: usize) -> impl Iterator<Item = u8> {
    bytes.array_windows().map(move |pair| (u16::from_le_bytes(*pair) >> bits) as u8)
}

/// The bits that are set both in `early` and `lag` bits further on in `late`, over the whole words that both have.
pub fn coincidences(early: &[u8], late: &[u8], lag: usize) -> f64 {
    let words_from = |at: usize| late.get(at..).unwrap_or_default().as_chunks().0;
    let (low, high, shift) = (words_from(lag / 8), words_from(lag / 8 + 1), lag % 8);
    vectorised!(_ => {
        let mut sum = 0;
        for ((early, low), high) in early.as_chunks().0.iter().zip(low).zip(high) {
            let late = u64::from_le_bytes(*low) >> shift | u64::from_le_bytes(*high) << (8 - shift);
            sum += u64::from((u64::from_le_bytes(*early) & late).count_ones());
        }
        sum as f64
    })
}
