//! One gain and one white balance for a whole recording, so that dark ones are visible and videos don't flicker.

use crate::io::Recording;
use crate::{Cfa, Result};

/// Frames counted at each place: enough for a few spikes from a dark pixel.
const FRAMES: usize = 96;
/// Pixels along each side of the lattice that is counted.
const LATTICE: u32 = 96;

/// How bright a recording is.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct Levels {
    /// The rate that 0.5% of pixels exceed.
    pub white: f32,
    /// The mean rate of each channel. A grey recording has the same three times.
    pub means: [f32; 3],
}

impl Levels {
    /// Counts spikes at a recording's start, middle and end, or in a pipe's opening frames.
    pub fn measure(recording: &mut Recording, cfa: Cfa) -> Result<Self> {
        let layout = recording.layout();
        // An odd step meets every site of a mosaic.
        let lattice = |side: u32| (0..side).step_by((side / LATTICE) as usize | 1);
        let pixels: Vec<_> =
            lattice(layout.size.height).flat_map(|y| lattice(layout.size.width).map(move |x| (x, y))).collect();
        let place = |bit: usize| (bit / 8, 1u8 << (bit % 8));
        let bits: Vec<_> = pixels.iter().map(|&(x, y)| place(layout.bit(x, y))).collect();
        let most = recording.rereadable(FRAMES);
        let last = recording.length().unwrap_or(0).saturating_sub(FRAMES as u64);
        let mut starts = vec![0, last / 2, last];
        starts.dedup();

        let (mut rates, mut sums, mut frame) = (Vec::new(), [(0.0, 0.0); 3], vec![0; layout.bytes()]);
        for start in starts {
            let (mut counts, mut frames) = (vec![0u8; bits.len()], 0);
            while frames < most && recording.read(start + frames as u64, &mut frame)? == 1 {
                for (count, &(byte, mask)) in counts.iter_mut().zip(&bits) {
                    *count += u8::from(frame[byte] & mask != 0);
                }
                frames += 1;
            }
            for (count, &(x, y)) in counts.into_iter().zip(&pixels) {
                let (rate, (total, samples)) =
                    (f32::from(count) / frames.max(1) as f32, &mut sums[cfa.channel_at(x, y)]);
                (*total, *samples) = (*total + rate, *samples + 1.0);
                rates.push(rate);
            }
        }
        let rank = rates.len() * 995 / 1000;
        let white = *rates.select_nth_unstable_by(rank, f32::total_cmp).1;
        let means = [0, 1, 2]
            .map(|channel| sums[channel % cfa.channels() as usize])
            .map(|(total, samples)| total / f32::max(samples, 1.0));
        Ok(Self { white, means })
    }

    /// The gain that takes `white` to 1.
    pub fn gain(&self) -> f32 {
        1.0 / self.white.max(1.0 / FRAMES as f32)
    }

    /// The gains, at most 8 times apart from green's, that make the mean colour grey.
    pub fn balance(&self) -> [f32; 3] {
        self.means.map(|mean| if mean > 0.0 { (self.means[1] / mean).clamp(0.125, 8.0) } else { 1.0 })
    }
}
