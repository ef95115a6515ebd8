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

/// Fills `packed` with one bit for each of `bytes`: whether `bit` is set in it. Tells whether all were 0, 1 or 255.
#[inline(always)]
pub fn pack<S: Simd>(simd: S, bytes: &[u8], bit: u8, packed: &mut [u8]) -> bool {
    // Told that the bit is 1, LLVM tests it a byte at a time on AVX2.
    let (bit, mut largest) = (std::hint::black_box(bit), u8x64::splat(simd, 0));
    let (groups, rest) = bytes[..bytes.len().min(64 * packed.len().div_ceil(8))].as_chunks::<64>();
    let last = (!rest.is_empty()).then(|| {
        let mut padded = [0; 64];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    let (whole, tail) = packed.split_at_mut(packed.len().min(8 * groups.len()));
    for (groups, packed) in [(groups, whole), (last.as_slice(), tail)] {
        for (bytes, packed) in groups.iter().zip(packed.chunks_mut(8)) {
            let bytes = u8x64::load_array(simd, *bytes);
            // 255 wraps round to 0.
            largest = largest.max(bytes + 1);
            let bits = (bytes & bit).simd_ne(0).to_bitmask().to_le_bytes();
            match packed.first_chunk_mut() {
                Some(whole) => *whole = bits,
                None => packed.iter_mut().zip(bits).for_each(|(byte, bits)| *byte = bits),
            }
        }
    }
    largest.simd_le(2).all_true()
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

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn pack_takes_any_length_and_finds_a_grey_value_anywhere() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for length in 1..200 {
            let mut bytes: Vec<u8> = (0..length).map(|_| [0, 1, 255][random.random_range(0..3)]).collect();
            let mut packed = vec![0xaa; bytes.len().div_ceil(8)];
            assert!(vectorised!(simd => pack(simd, &bytes, 1, &mut packed)));
            assert!((0..8 * packed.len()).all(|i| packed[i / 8] >> (i % 8) & 1 == bytes.get(i).unwrap_or(&0) & 1));
            bytes[random.random_range(0..length)] = random.random_range(2..255);
            assert!(!vectorised!(simd => pack(simd, &bytes, 1, &mut packed)));
        }
    }
}
