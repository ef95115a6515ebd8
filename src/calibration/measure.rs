//! Measures a calibration from a dark recording and an evenly lit one.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use rayon::prelude::*;

use crate::error::require;
use crate::io::Recording;
use crate::kernels::vectorised;
use crate::statistics::median;
use crate::{Calibration, Cfa, Result, Size, bits};

/// A pixel whose gain is further than this factor from its colour's median counts as stuck.
const USABLE_GAIN: f32 = 3.0;

impl Calibration {
    /// Measures a sensor from a recording with the lens capped, and one of an even, steady light.
    /// `progress` is told of every few frames read.
    pub fn measure(
        dark: &mut Recording,
        flat: &mut Recording,
        cfa: Cfa,
        mut progress: impl FnMut(u64),
    ) -> Result<Self> {
        let (size, other) = (flat.layout().size, dark.layout().size);
        require!(size == other, "the lit recording is {size} and the dark one {other}; record both with one camera");
        let ((dark, _), (flat, frames)) = (steady_rates(dark, &mut progress)?, steady_rates(flat, &mut progress)?);
        let mut medians = Vec::new();
        for colour in 0..cfa.channels() as usize {
            let (lit, unlit) = rayon::join(|| typical(&flat, size, cfa, colour), || typical(&dark, size, cfa, colour));
            require!(
                lit > 2.0 * unlit,
                "the lit recording is hardly brighter than the dark one; check which is which, and the light"
            );
            require!(
                lit < 0.85,
                "the lit recording is near saturation, at {lit:.2} spikes a frame; dim the light to about 0.4"
            );
            require!(
                lit * frames as f32 >= 20.0,
                "the lit recording has under 20 spikes a pixel; record longer, or with more light"
            );
            medians.push(lit - unlit);
        }
        let mut gain = flat;
        for ((y, row), dark) in (0..).zip(gain.chunks_mut(size.width as usize)).zip(dark.chunks(size.width as usize)) {
            let medians = [0, 1].map(|x| medians[cfa.channel_at(x, y)]);
            for (x, (value, dark)) in row.iter_mut().zip(dark).enumerate() {
                let gain = (*value - dark) / medians[x % 2];
                *value = if *value < 1.0 && (1.0 / USABLE_GAIN..=USABLE_GAIN).contains(&gain) { gain } else { 0.0 };
            }
        }
        Ok(Self { size, gain, dark })
    }
}

/// The spikes of 64 stored pixels. Frames count from 1, so that 0 is none.
#[derive(Clone, Copy)]
struct Spikes {
    count: [u32; 64],
    first: [u32; 64],
    last: [u32; 64],
}

impl Spikes {
    /// Adds up to 255 frames that follow `done` others. The pixels start at their byte `at`.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, frames: std::slice::ChunksExact<u8>, at: usize, done: u32) {
        let [mut count, mut first, mut last, mut time] = [u8x64::splat(simd, 0); 4];
        for frame in frames {
            let fired = bits::lanes_at(simd, frame, at);
            time += 1;
            first = (fired & count.simd_eq(0)).select(time, first);
            (count, last) = (fired.select(count + 1, count), fired.select(time, last));
        }
        let (count, first, last) = (count.to_array(), first.to_array(), last.to_array());
        for pixel in 0..64 {
            let (is_new, has_fired) = (self.count[pixel] == 0, count[pixel] > 0);
            self.first[pixel] = if is_new { done + u32::from(first[pixel]) } else { self.first[pixel] };
            self.last[pixel] = if has_fired { done + u32::from(last[pixel]) } else { self.last[pixel] };
            self.count[pixel] += u32::from(count[pixel]);
        }
    }

    /// Timing the first and last spikes beats counting them.
    fn rate(&self, pixel: usize, frames: u32) -> f32 {
        let (count, span) = (self.count[pixel], self.last[pixel].saturating_sub(self.first[pixel]));
        // Spikes that bunch in a part of the recording, as a dark pixel's few may, would overstate it.
        let (spikes, frames) = if count > 2 && 2 * span > frames { (count - 1, span) } else { (count, frames.max(1)) };
        spikes as f32 / frames as f32
    }
}

/// Each upright pixel's rate, and the number of frames.
fn steady_rates(recording: &mut Recording, progress: &mut impl FnMut(u64)) -> Result<(Vec<f32>, u64)> {
    /// Fifty seconds: more adds nothing.
    const ENOUGH: u32 = 1 << 20;
    const BATCH_BYTES: usize = 4 << 20;
    const GROUPS_A_TASK: usize = 128;
    let (layout, frame_bytes) = (recording.layout(), recording.layout().bytes());
    let mut groups = vec![Spikes { count: [0; 64], first: [0; 64], last: [0; 64] }; frame_bytes.div_ceil(8)];
    let (mut batch, mut done) = (vec![0; (BATCH_BYTES / frame_bytes).clamp(32, 255) * frame_bytes], 0);
    while done < ENOUGH {
        let count = recording.read(done.into(), &mut batch)?;
        if count == 0 {
            break;
        }
        let frames = batch[..count * frame_bytes].chunks_exact(frame_bytes);
        groups.par_chunks_mut(GROUPS_A_TASK).enumerate().for_each(|(task, groups)| {
            vectorised!(simd => {
                for (group, index) in groups.iter_mut().zip(task * GROUPS_A_TASK..) {
                    group.add(simd, frames.clone(), 8 * index, done);
                }
            })
        });
        done += count as u32;
        progress(count as u64);
    }
    let mut rates = vec![0.0; layout.size.pixels()];
    rates.par_chunks_mut(layout.size.width as usize).enumerate().for_each(|(y, row)| {
        for (rate, bit) in row.iter_mut().zip((0..).map(|x| layout.bit(x, y as u32))) {
            *rate = groups[bit / 64].rate(bit % 64, done);
        }
    });
    Ok((rates, done.into()))
}

/// The median of the pixels that see one colour.
fn typical(rates: &[f32], size: Size, cfa: Cfa, colour: usize) -> f32 {
    let own = (0..).zip(rates.chunks(size.width as usize)).flat_map(|(y, row)| {
        let sites = (0..2).filter(move |&x| cfa.channel_at(x, y) == colour);
        sites.flat_map(|x| row.iter().skip(x as usize).step_by(2).copied())
    });
    median(own) as f32
}
