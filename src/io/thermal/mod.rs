//! Thermal video in the forms that people have it. A store holds frames end to end, and a timeline says when each was
//! taken.

mod array;
mod folder;
mod movie;
mod open;
mod page;
mod pictures;
mod samples;
mod strips;
mod tiff_file;
mod timeline;

use std::collections::BTreeSet;

pub use samples::Samples;
use timeline::Timeline;

use crate::{Result, Size};

/// A long run of bad frames would bury every other message.
const MOST_WARNINGS: usize = 20;

/// What became of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameState {
    /// A fresh picture.
    Good,
    /// The frame stored before it again, as a camera gives while it recalibrates.
    Frozen,
    /// The files' numbers or the camera's counter skip it.
    Missing,
    /// It doesn't decode, or is flat or mostly NaN. A warning has named it.
    Corrupt,
    /// The video ends before it.
    End,
}

enum Loaded {
    Whole,
    /// With the cause.
    Broken(String),
    End,
}

/// Frames by their index in storage, which knows no gaps.
trait Store: Send {
    /// A video file's is known only once its end has been read.
    fn length(&self) -> Option<u64>;

    fn load(&mut self, index: u64, samples: &mut Samples) -> Result<Loaded>;

    /// False if a cheap look shows that this frame differs from the one before it, which exists.
    fn may_repeat(&mut self, _index: u64) -> Result<bool> {
        Ok(true)
    }

    /// These frames are likely to be asked for next, in this order.
    fn expect(&mut self, _indices: &mut dyn Iterator<Item = u64>) {}

    /// For messages.
    fn name(&self, index: u64) -> String;
}

/// An open thermal video, which is read a frame at a time.
pub struct ThermalVideo {
    store: Box<dyn Store>,
    /// Without one, frames follow one another as stored.
    timeline: Option<Timeline>,
    size: Size,
    form: String,
    /// The frame that was last asked for, from which the step is guessed.
    asked: Option<u64>,
    /// A stored frame that the next may repeat, and its index.
    earlier: Samples,
    earlier_index: Option<u64>,
    warned: BTreeSet<u64>,
}

impl ThermalVideo {
    fn new(store: impl Store + 'static, timeline: Option<Timeline>, size: Size, form: String) -> Self {
        let (store, earlier, warned) = (Box::new(store), Samples::default(), BTreeSet::new());
        Self { store, timeline, size, form, asked: None, earlier, earlier_index: None, warned }
    }

    /// Frames that are in memory, end to end. A part of a frame at the end is left out.
    pub fn from_samples(size: Size, frames: Samples) -> Self {
        Self::new(samples::InMemory { frames, pixels: size.pixels() }, None, size, "memory".into())
    }

    /// A frame's size, without telemetry rows.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Its frames, missing ones included. A video file's are known only once its end has been read.
    pub fn length(&self) -> Option<u64> {
        self.timeline.as_ref().map(Timeline::length).or_else(|| self.store.length())
    }

    /// Such as "folder of 300 pictures, 16-bit".
    #[doc(hidden)]
    pub fn form(&self) -> &str {
        &self.form
    }

    /// Reads a frame, counted from 0. `samples` holds it only if it is good or frozen.
    ///
    /// Any order works, but rising frames at an even step are the fastest.
    pub fn read(&mut self, frame: u64, samples: &mut Samples) -> Result<FrameState> {
        let step = self.asked.replace(frame).filter(|&asked| asked < frame).map_or(1, |asked| frame - asked);
        if self.length().is_some_and(|length| frame >= length) {
            return Ok(FrameState::End);
        }
        let timeline = self.timeline.as_ref();
        let index_of = |frame| timeline.map_or(Some(frame), |timeline| timeline.index_of(frame));
        let Some(index) = index_of(frame) else { return Ok(FrameState::Missing) };
        let is_stale = timeline.is_some_and(|timeline| timeline.is_stale(index));
        self.store.expect(&mut (0..64).filter_map(|ahead| index_of(frame.checked_add(step.checked_mul(ahead)?)?)));

        let may_repeat = index > 0 && self.store.may_repeat(index)? && self.recall(index - 1)?;
        let cause = match self.store.load(index, samples)? {
            Loaded::End => return Ok(FrameState::End),
            Loaded::Broken(cause) => Some(cause),
            Loaded::Whole => samples.mend(self.size).err().map(String::from),
        };
        if let Some(cause) = cause {
            self.warn(frame, index, &cause);
            return Ok(FrameState::Corrupt);
        }
        let is_frozen = is_stale || may_repeat && *samples == self.earlier;
        if step == 1 && self.store.length() != Some(index + 1) && self.store.may_repeat(index + 1)? {
            self.earlier.copy_from(samples, 0..self.size.pixels());
            self.earlier_index = Some(index);
        }
        Ok(if is_frozen { FrameState::Frozen } else { FrameState::Good })
    }

    /// Makes `earlier` hold a stored frame. False if that one is corrupt.
    fn recall(&mut self, index: u64) -> Result<bool> {
        let is_held = self.earlier_index.take() == Some(index)
            || matches!(self.store.load(index, &mut self.earlier)?, Loaded::Whole)
                && self.earlier.mend(self.size).is_ok();
        self.earlier_index = is_held.then_some(index);
        Ok(is_held)
    }

    fn warn(&mut self, frame: u64, index: u64, cause: &str) {
        if self.warned.len() < MOST_WARNINGS && self.warned.insert(index) {
            let last = if self.warned.len() == MOST_WARNINGS { ". Further bad frames are not listed" } else { "" };
            log::warn!("warning: frame {frame} is left out, as {} {cause}{last}", self.store.name(index));
        }
    }
}
