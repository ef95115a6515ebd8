//! The PCIe camera's stream: 64-byte blocks of half a row, each tagged with its place.

use std::collections::BTreeMap;

use super::{Bytes, Source};
use crate::{FrameLayout, Orientation, Result, Size};

const BLOCK: usize = 64;
const BLOCKS_IN_FRAME: usize = 2000;
const FRAME_BYTES: usize = BLOCKS_IN_FRAME * BLOCK;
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
type Row = [u8; 2 * BLOCK];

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

/// Whether the blocks at either end of a frame's length show that none between them was dropped.
fn is_whole(first: &Block, last: &Block) -> bool {
    place(first) == Some(0) && place(last) == Some(BLOCKS_IN_FRAME - 1)
}

pub struct Tagged {
    bytes: Box<dyn Bytes>,
    start: u64,
    /// Where the next block starts.
    position: u64,
    /// Bytes that have been read, from the offset `buffered` on.
    buffer: Vec<u8>,
    buffered: u64,
    /// The last block that was read on its own, after its offset.
    peeked: Option<(u64, Block)>,
    /// The frame that comes next.
    next: u64,
    /// Where every [`MARK_EVERY`]th frame starts, as far as the stream has been read.
    marks: Vec<u64>,
    length: Option<u64>,
    /// The number of blocks missing from each frame that lacks any.
    losses: BTreeMap<u64, usize>,
    cut_off: bool,
}

impl Tagged {
    pub fn new(bytes: Box<dyn Bytes>, start: usize) -> Self {
        Self {
            bytes,
            start: start as u64,
            position: 0,
            buffer: Vec::new(),
            buffered: 0,
            peeked: None,
            next: 0,
            marks: Vec::new(),
            length: None,
            losses: BTreeMap::new(),
            cut_off: false,
        }
    }

    /// The blocks that come next: at least so many, unless the stream ends.
    fn upcoming(&mut self, least: usize) -> Result<&[Block]> {
        let (all, passed) = (self.buffer.len(), self.position.checked_sub(self.buffered));
        let mut used = passed.map_or(all, |passed| passed.min(all as u64) as usize);
        if all - used < least * BLOCK {
            // A pipe can't give the rest again. The buffer stays empty if the read fails.
            let (mut buffer, kept) = (std::mem::take(&mut self.buffer), all - used);
            buffer.copy_within(used.., 0);
            buffer.resize(FRAME_BYTES, 0);
            let count = self.bytes.read_at(self.position + kept as u64, &mut buffer[kept..])?;
            buffer.truncate(kept + count);
            (self.buffer, self.buffered, used) = (buffer, self.position, 0);
        }
        Ok(self.buffer[used..].as_chunks().0)
    }

    /// Passes over the next frame if it is whole, reading only its ends.
    fn skip_whole_frame(&mut self) -> Result<bool> {
        let (mut first, mut joint, end) = ([0; BLOCK], [[0; BLOCK]; 2], self.position + FRAME_BYTES as u64);
        match self.peeked {
            Some((offset, block)) if offset == self.position => first = block,
            _ => drop(self.bytes.read_at(self.position, &mut first)?),
        }
        // One read takes this frame's last block and the next one's first.
        self.bytes.read_at(end - BLOCK as u64, joint.as_flattened_mut())?;
        self.peeked = Some((end, joint[1]));
        let is_whole = is_whole(&first, &joint[0]);
        self.position += u64::from(is_whole) * FRAME_BYTES as u64;
        Ok(is_whole)
    }

    /// Takes one frame's blocks, into `frame` if that has room. Gives their number, or `None` if the stream ends first.
    fn take_frame(&mut self, frame: &mut [u8]) -> Result<Option<usize>> {
        if frame.is_empty() && !self.bytes.is_sequential() && self.skip_whole_frame()? {
            return Ok(Some(BLOCKS_IN_FRAME));
        }
        let (rows, mut found) = (frame.as_chunks_mut().0, 0);
        let blocks = self.upcoming(BLOCKS_IN_FRAME)?.first_chunk::<BLOCKS_IN_FRAME>();
        let Some(blocks) = blocks.filter(|[first, .., last]| is_whole(first, last)) else {
            return self.take_broken_frame(rows);
        };
        for (index, halves) in blocks.as_chunks::<2>().0.iter().enumerate() {
            let [left, right] =
                [0, 1].map(|side| (place(&halves[side]) == Some(2 * index + side)).then_some(&halves[side]));
            found += usize::from(left.is_some()) + usize::from(right.is_some());
            if let Some(row) = rows.get_mut(index) {
                *row = joined(left.unwrap_or(&[0; BLOCK]), right.unwrap_or(&[0; BLOCK]));
            }
        }
        self.position += FRAME_BYTES as u64;
        Ok(Some(found))
    }

    /// As [`Tagged::take_frame`], where each block's tag has to place it.
    fn take_broken_frame(&mut self, rows: &mut [Row]) -> Result<Option<usize>> {
        let (mut halves, mut expected, mut found) = (vec![[0; BLOCK]; 2 * rows.len()], 0, 0);
        while expected < BLOCKS_IN_FRAME {
            let blocks = self.upcoming(2)?;
            let Some(block) = blocks.first() else {
                self.cut_off |= found > 0;
                return Ok(None);
            };
            // A block out of turn whose successor is in turn has a damaged tag. It is not a jump.
            let in_turn =
                |block| place(block).is_some_and(|place| [expected, (expected + 1) % BLOCKS_IN_FRAME].contains(&place));
            match place(block).filter(|&place| place == expected || !blocks.get(1).is_some_and(in_turn)) {
                Some(place) if place < expected => break,
                Some(place) => {
                    if let Some(half) = halves.get_mut(place) {
                        *half = *block;
                    }
                    (expected, found) = (place + 1, found + 1);
                }
                None => {}
            }
            self.position += BLOCK as u64;
        }
        rows.iter_mut().zip(halves.as_chunks().0).for_each(|(row, [left, right])| *row = joined(left, right));
        Ok(Some(found))
    }

    /// Goes to frame 0: the first whose start is there.
    fn rewind(&mut self) -> Result<()> {
        (self.position, self.next) = (self.start, 0);
        if self.upcoming(1)?.first().and_then(place) != Some(0) {
            self.take_broken_frame(&mut [])?;
        }
        Ok(())
    }

    /// Reads the next frame, or passes over it if `frame` is empty. False at the end.
    fn advance(&mut self, frame: &mut [u8]) -> Result<bool> {
        if self.next == self.marks.len() as u64 * MARK_EVERY {
            self.marks.push(self.position);
        }
        let Some(found) = self.take_frame(frame)? else {
            self.length = Some(self.next);
            return Ok(false);
        };
        if found < BLOCKS_IN_FRAME {
            self.losses.insert(self.next, BLOCKS_IN_FRAME - found);
        }
        self.next += 1;
        Ok(true)
    }
}

/// Two blocks' 500 pixels, end to end.
fn joined(left: &Block, right: &Block) -> Row {
    let [left, right] = [left, right].map(|block| {
        let mut pixels = bytemuck::cast::<_, [u64; 8]>(*block).map(u64::from_le);
        pixels[7] &= (1 << LAST_PIXELS) - 1;
        pixels
    });
    let mut row = [0; 16];
    row[..8].copy_from_slice(&left);
    for (index, bits) in right.into_iter().enumerate() {
        row[7 + index] |= bits << LAST_PIXELS;
        row[8 + index] = bits >> (64 - LAST_PIXELS);
    }
    bytemuck::cast(row.map(u64::to_le))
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
            if !(mark * MARK_EVERY..=first).contains(&self.next) {
                (self.position, self.next) = (self.marks[mark as usize], mark * MARK_EVERY);
            }
        }
        while self.next < first {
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
        let lost: usize = self.losses.values().sum();
        let loss = (self.losses.keys().next())
            .map(|first| format!("{lost} blocks were lost, from frame {first} on, and count as no spikes"));
        let all: Vec<_> =
            loss.into_iter().chain(self.cut_off.then(|| "the last frame is cut off, and left out".into())).collect();
        (!all.is_empty()).then(|| all.join("; "))
    }
}
