//! A layer of a network.

use crate::kernels::prelude::*;

shader!("nn/convolve");

impl Kernel for Convolve {
    fn threads(&self) -> [u32; 3] {
        let [frames, height, width, channels] = self.output;
        [height * width, channels.div_ceil(CHANNELS), frames]
    }

    fn traffic(&self) -> usize {
        let [input, output] = [self.input, self.output].map(|shape| shape.iter().product::<u32>() as usize);
        4 * (input + output * if self.skip[0] == 0 { 1 } else { 2 })
    }

    fn tolerance(&self) -> Tolerance {
        // In f16, where a small output is what remains of large terms.
        Tolerance { lanes: Lanes::F32, relative: 3e-2 }
    }

    fn run(&self, Slices { source, weights, skipped, sums }: Slices) {
        let [frames, height, width, channels] = self.output.map(|length| length as usize);
        let weights = &weights.as_flattened()[self.start as usize..][..(self.terms() + 1) * channels];
        let inputs = Inputs { source, weights, skipped: skipped.as_flattened() };
        let sums = &mut sums.as_flattened_mut()[..frames * height * width * channels];
        each_row!([sums], width * channels, |simd, row, out| self.row(simd, &inputs, row, out[0]));
    }
}

#[derive(Clone, Copy)]
struct Inputs<'a> {
    source: &'a [f32],
    weights: &'a [f32],
    skipped: &'a [f32],
}

impl Convolve {
    #[inline(always)]
    fn terms(&self) -> usize {
        (self.taps[0] * self.taps[1] * self.taps[1] * self.input[3]) as usize
    }

    /// Takes as many places and channels at once as the registers hold.
    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, inputs: &Inputs, row: usize, out: &mut [f32]) {
        let vectors = self.output[3] as usize / LANES;
        match <S::f32s as SimdBase<S>>::LEN {
            LANES if vectors.is_multiple_of(3) => self.in_blocks::<S, 8, 3>(simd, inputs, row, out),
            LANES if vectors.is_multiple_of(2) => self.in_blocks::<S, 10, 2>(simd, inputs, row, out),
            LANES => self.in_blocks::<S, 10, 1>(simd, inputs, row, out),
            8 => self.in_blocks::<S, 6, 1>(simd, inputs, row, out),
            _ => self.in_blocks::<S, 2, 1>(simd, inputs, row, out),
        }
    }

    #[inline(always)]
    fn in_blocks<S: Simd, const PLACES: usize, const VECTORS: usize>(
        &self,
        simd: S,
        inputs: &Inputs,
        row: usize,
        out: &mut [f32],
    ) {
        let [_, in_height, in_width, depth] = self.input.map(|length| length as usize);
        let [_, height, width, channels] = self.output.map(|length| length as usize);
        let [frames, side, frame_step, step] = self.taps.map(|length| length as usize);
        let (frame, y, run) = (row / height, row % height, side * depth);
        for channel in (0..channels).step_by(VECTORS * LANES) {
            let biases =
                array!(|v < VECTORS| simd.floats(inputs.weights, self.terms() * channels + channel + v * LANES));
            for x in (0..width).step_by(PLACES) {
                let mut sums = [biases; PLACES];
                for line in 0..frames * side {
                    let start = ((frame * frame_step + line / side) * in_height + y * step + line % side) * in_width;
                    let runs =
                        array!(|k < PLACES| &inputs.source[(start + (x + k).min(width - 1) * step) * depth..][..run]);
                    let weights = &inputs.weights[line * run * channels + channel..][..run * channels];
                    assert!(channels >= VECTORS * LANES);
                    for term in 0..run {
                        // SAFETY: `weights` has `run` rows of `channels`, and each of `runs` has `run` elements.
                        let own = unsafe { weights.get_unchecked(term * channels..term * channels + VECTORS * LANES) };
                        let factors = array!(|v < VECTORS| simd.floats(own, v * LANES));
                        for k in 0..PLACES {
                            let input = simd.float(unsafe { *runs[k].get_unchecked(term) });
                            for v in 0..VECTORS {
                                sums[k][v] = factors[v].mul_add(input, sums[k][v]);
                            }
                        }
                    }
                }
                // A copy, as indexing the sums by a variable would keep them out of registers.
                let done = array!(|k < PLACES| array!(|v < VECTORS| sums[k][v].to_array()));
                for v in 0..VECTORS {
                    let (at, pitch, skip) = self.places(frame, y, x, channel + v * LANES);
                    for (k, sums) in done.iter().enumerate().take(width - x) {
                        let mut value = Floats::load_array(simd, sums[v]);
                        if let Some(skip) = skip {
                            value += simd.floats(inputs.skipped, skip + k * pitch);
                        }
                        store(out, at + k * pitch, value.max(value * self.slope));
                    }
                }
            }
        }
    }

    /// Where a place's channel goes in its row of the output, the distance to the next place's, and where its skip is.
    #[inline(always)]
    fn places(&self, frame: usize, y: usize, x: usize, channel: usize) -> (usize, usize, Option<usize>) {
        let side = 1 + self.enlarge as usize;
        let [height, width] = [1, 2].map(|axis| side * self.output[axis] as usize);
        let channels = self.output[3] as usize >> (2 * self.enlarge);
        let (part, channel) = if channel < channels { (0, channel) } else { (channel / channels, channel % channels) };
        let (column, [rows, columns]) = (side * x + part % 2, self.skip.map(|length| length as usize));
        let skip = (rows != 0).then(|| {
            let row = frame * rows + side * y + part / 2 + (rows - height) / 2;
            (row * columns + column + (columns - width) / 2) * channels + channel
        });
        ((part / 2 * width + column) * channels + channel, side * channels, skip)
    }
}
