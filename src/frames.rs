//! Which frames of a recording to make images of.

use std::str::FromStr;

use crate::error::{bad_input, require};
use crate::{Error, Result};

/// Evenly spaced frames, counted from 0. As text: `N`, `A:B` or `A:B:STEP`, where A and B may be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frames {
    pub(crate) first: i64,
    pub(crate) end: Option<i64>,
    pub(crate) step: i64,
}

impl Frames {
    /// Every frame.
    pub const ALL: Self = Self { first: 0, end: None, step: 1 };

    /// From `first` up to but not including `end`, or to the recording's end.
    pub fn new(first: u64, end: Option<u64>, step: u64) -> Result<Self> {
        // Centuries of recording, and far from overflow.
        const LIMIT: u64 = 1 << 48;
        require!(
            first.max(end.unwrap_or(0)).max(step) < LIMIT,
            "no recording has that many frames; use numbers below 2^48"
        );
        require!(step > 0, "a step of 0 never moves; use 1 or more");
        require!(end.is_none_or(|end| end > first), "the range holds no frames; in A:B, make B larger than A");
        Ok(Self { first: first as i64, end: end.map(|end| end as i64), step: step as i64 })
    }

    /// One frame.
    pub fn only(frame: u64) -> Result<Self> {
        Self::new(frame, Some(frame.saturating_add(1)), 1)
    }

    /// How many there are, unless that depends on the recording.
    pub fn count(&self) -> Option<u64> {
        self.end.map(|end| ((end - self.first).max(0) as u64).div_ceil(self.step as u64))
    }

    /// The frames in order.
    pub fn iter(&self) -> impl Iterator<Item = u64> + use<> {
        (self.first as u64..self.end.map_or(u64::MAX, |end| end as u64)).step_by(self.step as usize)
    }

    /// These frames in a recording of `length` frames, or an error if any is past its end.
    pub fn within(self, length: u64) -> Result<Self> {
        require!(length > 0, "the recording holds no whole frame; check the file and its size");
        let last = self.first + (self.count().unwrap_or(1) as i64 - 1) * self.step;
        require!(
            (last as u64) < length,
            "frame {last} is past the end: the recording has {length} frames; choose from 0 to {}",
            length - 1
        );
        Ok(self.before(length as i64))
    }

    pub(crate) fn before(self, end: i64) -> Self {
        Self { end: Some(self.end.map_or(end, |own| own.min(end))), ..self }
    }

    /// Those in the same aligned span of frames as the first.
    pub(crate) fn first_run(self, span: i64) -> Option<Run> {
        let count = self.before((self.first / span + 1) * span).count()?;
        (count > 0).then_some(Run { first: self.first, step: self.step.min(span), count: count as u32 })
    }

    pub(crate) fn after(self, run: Run) -> Self {
        Self { first: self.first + i64::from(run.count) * self.step, ..self }
    }
}

impl FromStr for Frames {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || bad_input!("write frames as N, A:B or A:B:STEP, with whole numbers from 0");
        let number = |part: &str| (!part.is_empty()).then(|| part.parse().map_err(|_| malformed())).transpose();
        match *text.split(':').map(number).collect::<Result<Vec<_>>>()? {
            [Some(frame)] => Self::only(frame),
            [first, end] => Self::new(first.unwrap_or(0), end, 1),
            [first, end, step] => Self::new(first.unwrap_or(0), end, step.unwrap_or(1)),
            _ => Err(malformed()),
        }
    }
}

/// A few evenly spaced frames that are worked on together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub first: i64,
    pub step: i64,
    pub count: u32,
}

impl Run {
    pub fn of(frames: std::ops::Range<i64>) -> Self {
        Self { first: frames.start, step: 1, count: (frames.end - frames.start).max(0) as u32 }
    }

    pub fn last(self) -> i64 {
        self.first + i64::from(self.count - 1) * self.step
    }

    pub fn iter(self) -> impl Iterator<Item = i64> {
        (0..self.count).map(move |k| self.first + i64::from(k) * self.step)
    }

    /// Its part in each aligned span of frames, with the number of frames that precede the part.
    pub fn split(self, span: i64) -> impl Iterator<Item = (u32, Self)> {
        let mut left =
            Frames { first: self.first, end: Some(self.first + i64::from(self.count) * self.step), step: self.step };
        std::iter::from_fn(move || {
            let part = left.first_run(span)?;
            left = left.after(part);
            Some((((part.first - self.first) / self.step) as u32, part))
        })
    }
}
