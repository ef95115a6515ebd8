//! Bit packing along time.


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
        each_row!(self.ring.bands_mut(words, grid, 1, *rows), grid.stride, |simd, y, out| {
            let y = rows[0] as usize + y;
            let row = self.row_bits as usize * if self.flip != 0 { grid.height as usize - 1 - y } else { y };
            for x in grid.vectors() {
                let pixels = LANES.min(width - x);
                let bit = row + if self.mirror != 0 { width - x - pixels } else { x };
                let mut word = Words::splat(simd, 0);
                for frame in 0..self.count as usize {
                    let at = frame * self.frame_bytes as usize + bit / 8;
                    let bits = u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) >> (bit % 8);
                    word = Mask::from_bitmask(simd, bits.into()).select(word | (1 << frame), word);
                }
                if self.mirror != 0 {
                    word.as_mut_slice()[..pixels].reverse();
                }
                store(out[0], x, simd.columns(0).simd_lt(pixels as i32).select(word, Words::splat(simd, 0)));
            }
        });
    }
}

/// Words that `frames` needs beyond the last frame, as the twin reads four bytes at a time.
pub const SLACK: usize = 1;
