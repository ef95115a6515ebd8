//! The PCIe camera's stream: 64-byte blocks of half a row, each tagged with its place.

use super::{Bytes, Source};
use crate::{FrameLayout, Orientation, Result, Size};

const BLOCK: usize = 64;
const BLOCKS_IN_FRAME: usize = 2000;
/// The pixels in a block's last eight bytes, below its tag.
const LAST_PIXELS: u32 = 52;

/// Rows of two blocks' room keep every copy to whole words.
pub const LAYOUT: FrameLayout =
    FrameLayout { size: Size { width: 1000, height: 1000 }, row_bits: 1024, orientation: Orientation::None };
/// Enough of a stream to recognise it by.
pub const SAMPLE: usize = 65 * BLOCK;

/// Frames between the places that a stream can go back to.
const MARK_EVERY: u64 = 32;

type Block = [u8; BLOCK];

/// A block's place in its frame, in reading order.
fn place(block: &Block) -> Option<usize> {
    let tag = usize::from(u16::from_le_bytes([block[62], block[63]]));
    let (channel, line) = (tag >> 14, tag >> 4 & 0x3ff);
    (1..=500).contains(&line).then(|| 2 * if channel < 2 { 500 - line } else { 499 + line } + channel % 2)
}

/// Where the first block starts, if most tags count up as they should.
pub fn recognise(sample: &[u8]) -> Option<usize> {
    (0..BLOCK.min(sample.len())).find(|&start| {
        let places: Vec<_> = sample[start..].as_chunks().0.iter().map(place).collect();
        let in_order =
            places.array_windows().filter(|[a, b]| a.is_some_and(|a| Some((a + 1) % BLOCKS_IN_FRAME) == *b)).count();
        in_order >= 8.max(places.len() / 2)
    })
}

pub struct Tagged {
    bytes: Box<dyn Bytes>,
    start: u64,
    /// Bytes that have been read, up to the offset `fetched`. The first `used` are done with.
    buffer: Vec<u8>,
    used: usize,
    fetched: u64,
    /// The frame that comes next, once the first has been found.
    next: Option<u64>,
    /// Where every [`MARK_EVERY`]th frame starts, as far as the stream has been read.
    marks: Vec<u64>,
    length: Option<u64>,
    /// Blocks missing from frames before `checked`, and the first frame that lacks any.
    lost: u64,
    first_loss: Option<u64>,
    checked: u64,
    cut_off: bool,
}

impl Tagged {
    pub fn new(bytes: Box<dyn Bytes>, start: usize) -> Self {
        let start = start as u64;
        Self {
            bytes,
            start,
            buffer: Vec::new(),
            used: 0,
            fetched: start,
            next: None,
            marks: Vec::new(),
            length: None,
            lost: 0,
            first_loss: None,
            checked: 0,
            cut_off: false,
        }
    }

    /// The blocks that come next: at least two, unless the stream ends.
    fn upcoming(&mut self) -> Result<&[Block]> {
        if self.buffer.len() - self.used < 2 * BLOCK {
            let kept = self.buffer.len() - self.used;
            self.buffer.copy_within(self.used.., 0);
            self.buffer.resize(BLOCKS_IN_FRAME * BLOCK, 0);
            let count = self.bytes.read_at(self.fetched, &mut self.buffer[kept..])?;
            self.buffer.truncate(kept + count);
            (self.used, self.fetched) = (0, self.fetched + count as u64);
        }
        Ok(self.buffer[self.used..].as_chunks().0)
    }

    /// Takes one frame's blocks, into `frame` if that has room. Gives their number, or `None` if the stream ends first.
    fn take_frame(&mut self, frame: &mut [u8]) -> Result<Option<usize>> {
        let (rows, mut last, mut found) = (frame.as_chunks_mut().0, None, 0);
        while last != Some(BLOCKS_IN_FRAME - 1) {
            let blocks = self.upcoming()?;
            let Some(block) = blocks.first() else {
                self.cut_off |= found > 0;
                return Ok(None);
            };
            let expected = last.map_or(0, |last| last + 1);
            // A block out of turn whose successor is in turn has a damaged tag. It is not a jump.
            let in_turn =
                |block| place(block).is_some_and(|place| [expected, (expected + 1) % BLOCKS_IN_FRAME].contains(&place));
            match place(block).filter(|&place| place == expected || !blocks.get(1).is_some_and(in_turn)) {
                Some(place) if place < expected => break,
                Some(place) => {
                    if let Some(row) = rows.get_mut(place / 2) {
                        put(row, block, place % 2 == 1);
                    }
                    (last, found) = (Some(place), found + 1);
                }
                None => {}
            }
            self.used += BLOCK;
        }
        Ok(Some(found))
    }

    /// Goes to frame 0: the first whose start is there.
    fn rewind(&mut self) -> Result<()> {
        (self.used, self.fetched, self.next) = (self.buffer.len(), self.start, Some(0));
        if self.upcoming()?.first().and_then(place) != Some(0) {
            self.take_frame(&mut [])?;
        }
        Ok(())
    }

    /// Reads the next frame, or passes over it if `frame` is empty. False at the end.
    fn advance(&mut self, frame: &mut [u8]) -> Result<bool> {
        frame.fill(0);
        if self.next == Some(self.marks.len() as u64 * MARK_EVERY) {
            self.marks.push(self.fetched - (self.buffer.len() - self.used) as u64);
        }
        let (index, found) = (self.next.unwrap_or(0), self.take_frame(frame)?);
        let Some(found) = found else {
            self.length = Some(index);
            return Ok(false);
        };
        if index == self.checked && found < BLOCKS_IN_FRAME {
            self.lost += (BLOCKS_IN_FRAME - found) as u64;
            self.first_loss.get_or_insert(index);
        }
        (self.next, self.checked) = (Some(index + 1), self.checked.max(index + 1));
        Ok(true)
    }
}

/// Adds a block's 500 pixels to a row that starts out as zeros.
fn put(row: &mut [u8; 2 * BLOCK], block: &Block, right: bool) {
    let mut pixels = bytemuck::cast::<_, [u64; 8]>(*block).map(u64::from_le);
    pixels[7] &= (1 << LAST_PIXELS) - 1;
    let words = row.as_chunks_mut().0;
    let mut add = |index: usize, bits: u64| words[index] = (u64::from_le_bytes(words[index]) | bits).to_le_bytes();
    for (index, bits) in pixels.into_iter().enumerate() {
        if right {
            add(7 + index, bits << LAST_PIXELS);
            add(8 + index, bits >> (64 - LAST_PIXELS));
        } else {
            add(index, bits);
        }
    }
}

impl Source for Tagged {
    fn length(&self) -> Option<u64> {
        self.length
    }

    fn read(&mut self, first: u64, frames: &mut [u8]) -> Result<usize> {
        if self.marks.is_empty() {
            self.rewind()?;
        } else {
            let mark = (first / MARK_EVERY).min(self.marks.len() as u64 - 1);
            if self.next.is_none_or(|next| !(mark * MARK_EVERY..=first).contains(&next)) {
                (self.used, self.fetched) = (self.buffer.len(), self.marks[mark as usize]);
                self.next = Some(mark * MARK_EVERY);
            }
        }
        while self.next < Some(first) {
            if !self.advance(&mut [])? {
                return Ok(0);
            }
        }
        let mut count = 0;
        for frame in frames.chunks_exact_mut(LAYOUT.bytes()) {
            if !self.advance(frame)? {
                break;
            }
            count += 1;
        }
        Ok(count)
    }

    fn damage(&self) -> Option<String> {
        let loss = self
            .first_loss
            .map(|first| format!("{} blocks were lost, from frame {first} on, and count as no spikes", self.lost));
        let all: Vec<_> =
            loss.into_iter().chain(self.cut_off.then(|| "the last frame is cut off, and left out".into())).collect();
        (!all.is_empty()).then(|| all.join("; "))
    }
}
