//! Bit packing along time.

use fearless_simd::u8x64;

use crate::kernels::prelude::*;

shader!("spike/pack");

impl Kernel for Pack {
    fn threads(&self) -> [u32; 3] {
        self.grid.band_threads(self.rows)
    }

    fn traffic(&self) -> usize {
        self.grid.band_bytes(self.rows, 2)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::EXACT
    }

    fn run(&self, Slices { frames, words }: Slices) {
        let Self { grid, rows, .. } = self;
        let (bytes, width): (&[u8], _) = (bytemuck::cast_slice(frames), grid.width as usize);
        // The CPU follows far fewer streams than 32 on its own.
        let ahead = (2 * self.row_bits as isize / 8).max(128) * if self.flip != 0 { -1 } else { 1 };
        each_row!(self.ring.bands_mut(words, grid, 1, *rows), grid.stride, |simd, y, out| {
            let y = rows[0] as usize + y;
            let row = self.row_bits as usize * if self.flip != 0 { grid.height as usize - 1 - y } else { y };
            for (x, out) in (0..).step_by(BLOCK).zip(out[0].chunks_mut(BLOCK)) {
                let (byte, shift) = ((row + x) / 8, ((row + x) % 8) as u32);
                let mut block = [Words::splat(simd, 0); 32];
                for (frame, bits) in block.iter_mut().enumerate().take(self.count as usize) {
                    let at = frame * self.frame_bytes as usize + byte;
                    prefetch(bytes, at.wrapping_add_signed(ahead));
                    prefetch(out, BLOCK + frame * LANES);
                    let stored = &bytes[at..][..BLOCK / 8 + 1];
                    let [low, high] = array!(|k < 2| Words::from_bytes(u8x64::from_slice(simd, &stored[k..][..64])));
                    *bits = (low >> shift) | (high << (8 - shift));
                }
                for (out, words) in out.as_chunks_mut::<LANES>().0.iter_mut().zip(transpose(block)) {
                    words.store_slice(out);
                }
            }
            out[0][width..].fill(0);
            if self.mirror != 0 {
                out[0][..width].reverse();
            }
        });
    }
}

/// Pixels in one vector of stored bits.
const BLOCK: usize = 32 * LANES;
/// Words that `frames` needs beyond the last frame, as the twin reads whole blocks.
pub const SLACK: usize = LANES + 1;

/// From a vector of bits for each frame to a word for each pixel.
#[inline(always)]
fn transpose<S: Simd>(mut block: [Words<S>; 32]) -> [Words<S>; 32] {
    // Each lane's 32x32 bits, by swapping ever smaller corners.
    swap_corners::<S, 16>(&mut block, 0x0000_ffff);
    swap_corners::<S, 8>(&mut block, 0x00ff_00ff);
    swap_corners::<S, 4>(&mut block, 0x0f0f_0f0f);
    swap_corners::<S, 2>(&mut block, 0x3333_3333);
    swap_corners::<S, 1>(&mut block, 0x5555_5555);
    // Vector j now has pixel 32 i + j in lane i. Five perfect shuffles put them in order.
    for _ in 0..5 {
        let before = block;
        for k in 0..16 {
            (block[2 * k], block[2 * k + 1]) = before[k].interleave(before[k + 16]);
        }
    }
    block
}

#[inline(always)]
fn swap_corners<S: Simd, const SIDE: usize>(block: &mut [Words<S>; 32], low_bits: u32) {
    for pair in 0..16 {
        let upper = pair / SIDE * 2 * SIDE + pair % SIDE;
        let swapped = ((block[upper] >> SIDE as u32) ^ block[upper + SIDE]) & low_bits;
        block[upper + SIDE] ^= swapped;
        block[upper] ^= swapped << SIDE as u32;
    }
}
