//! The simulated sensor's accumulate-and-fire.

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
        const WORDS_A_ROW: usize = 64;
        let Self { words, frames, keep_excess } = *self;
        let (words, frames) = (words as usize, frames as usize);
        let bits = bits.chunks_mut(words).take(frames).map(|bits| (bits, WORDS_A_ROW));
        each_row!(with_lengths bits.chain([(&mut charge[..32 * words], 32 * WORDS_A_ROW)]), |simd, row, out| {
            let [bits @ .., charge] = &mut out[..] else { unreachable!("the charge comes last") };
            for (bits, light) in bits.iter_mut().zip(light.chunks(32 * words)) {
                let (light, charge) = (&light[32 * WORDS_A_ROW * row..], &mut **charge);
                for (index, half) in bytemuck::cast_slice_mut::<_, u16>(bits).iter_mut().enumerate() {
                    let held = simd.words(charge, LANES * index) + simd.words(light, LANES * index);
                    let fires = held.simd_ge(THRESHOLD);
                    let left = (held - THRESHOLD).min(THRESHOLD - 1) * keep_excess;
                    store(charge, LANES * index, fires.select(left, held));
                    *half = fires.to_bitmask() as u16;
                }
            }
        });
    }
}
