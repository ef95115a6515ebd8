//! The simulated sensor's accumulate-and-fire.

use rayon::prelude::*;

use crate::kernels::prelude::*;

shader!("spike/fire");

impl Kernel for Fire {
    fn threads(&self) -> [u32; 3] {
        [self.words, 1, 1]
    }

    fn traffic(&self) -> usize {
        4 * self.words as usize * (64 + 33 * self.frames as usize)
    }

    fn tolerance(&self) -> Tolerance {
        Tolerance::EXACT
    }

    fn run(&self, Slices { light, charge, bits }: Slices) {
        const WORDS_A_TASK: usize = 1024;
        let words = self.words as usize;
        for (light, bits) in light.chunks(32 * words).zip(bits.chunks_mut(words)).take(self.frames as usize) {
            let pixels = light.par_chunks(32 * WORDS_A_TASK).zip(charge.par_chunks_mut(32 * WORDS_A_TASK));
            pixels.zip(bits.par_chunks_mut(WORDS_A_TASK)).for_each(|((light, charge), bits)| {
                vectorised!(simd => {
                    for (index, half) in bytemuck::cast_slice_mut::<_, u16>(bits).iter_mut().enumerate() {
                        let held = simd.words(charge, LANES * index) + simd.words(light, LANES * index);
                        let fires = held.simd_ge(THRESHOLD);
                        let left = (held - THRESHOLD).min(THRESHOLD - 1) * self.keep_excess;
                        store(charge, LANES * index, fires.select(left, held));
                        *half = fires.to_bitmask() as u16;
                    }
                });
            });
        }
    }
}
