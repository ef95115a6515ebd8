//! Frames that follow one another with no header.

use std::ops::Range;

use super::{Bytes, Source};
use crate::Result;
use crate::bits::shifted;

pub struct Plain {
    pub bytes: Box<dyn Bytes>,
    /// From one frame to the next. Not whole bytes where a whole recording was packed at once.
    pub frame_bits: u64,
}

impl Source for Plain {
    fn length(&self) -> Option<u64> {
        Some(8 * self.bytes.len()? / self.frame_bits)
    }

    fn read(&mut self, first: u64, frames: &mut [u8]) -> Result<usize> {
        let (frame_bytes, start) = (self.frame_bits.div_ceil(8) as usize, first.saturating_mul(self.frame_bits));
        let room = frames.len() / frame_bytes;
        if self.frame_bits.is_multiple_of(8) {
            return Ok(self.bytes.read_at(start / 8, &mut frames[..room * frame_bytes])? / frame_bytes);
        }
        let (skipped, frame_bits) = ((start % 8) as usize, self.frame_bits as usize);
        let mut stored = self.bytes.take(start / 8, (skipped + room * frame_bits).div_ceil(8))?;
        let count = ((8 * stored.len()).saturating_sub(skipped) / frame_bits).min(room);
        stored.push(0);
        for (frame, bit) in frames.chunks_exact_mut(frame_bytes).zip((skipped..).step_by(frame_bits)).take(count) {
            frame.iter_mut().zip(shifted(&stored[bit / 8..], bit % 8)).for_each(|(byte, stored)| *byte = stored);
        }
        Ok(count)
    }

    fn read_part(&mut self, index: u64, frame: &mut [u8], part: Range<usize>) -> Result<bool> {
        if !self.frame_bits.is_multiple_of(8) {
            return Ok(self.read(index, frame)? == 1);
        }
        let start = index.saturating_mul(self.frame_bits) / 8 + part.start as u64;
        Ok(self.bytes.read_at(start, &mut frame[part.clone()])? == part.len())
    }

    fn damage(&self) -> Option<String> {
        let extra = 8 * self.bytes.len()? % self.frame_bits / 8;
        (extra > 0).then(|| format!("the last frame is cut off after {extra} bytes, and left out"))
    }
}
