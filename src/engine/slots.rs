//! The ring that overlaps a stream's reading, upload, compute and read-back.

use std::collections::VecDeque;

use super::recorder::Fence;
use super::{Buffer, Engine, ReadBack, Recorder};
use crate::{Error, Result};

/// One batch is being recorded, one computed and one read.
const SLOTS: usize = 3;

struct Slot {
    output: Buffer<u32>,
    read_back: Option<ReadBack>,
}

struct InFlight<Label> {
    fence: Fence,
    /// What the batch wrote to its slot, and how many bytes.
    result: Option<(Label, usize)>,
}

/// Output buffers that batches take in turn. Waiting for the oldest when all are taken is the back-pressure.
pub struct Slots<Label> {
    slots: Vec<Slot>,
    in_flight: VecDeque<InFlight<Label>>,
    submitted: usize,
}

impl<Label> Slots<Label> {
    pub fn new(engine: &Engine, words: usize, read_back: bool) -> Result<Self> {
        let slot = |_| {
            let output = engine.buffer(words)?;
            Ok(Slot { read_back: read_back.then(|| engine.read_back(&output)).transpose()?, output })
        };
        Ok(Self { slots: (0..SLOTS).map(slot).collect::<Result<_>>()?, in_flight: VecDeque::new(), submitted: 0 })
    }

    /// The buffer that the open batch may write.
    pub fn output(&self) -> &Buffer<u32> {
        &self.slots[self.submitted % SLOTS].output
    }

    /// Submits the open batch, and hands earlier results to `take` until a slot is free and no more are ready.
    pub fn submit<E: From<Error>>(
        &mut self,
        recorder: &mut Recorder,
        result: Option<(Label, usize)>,
        take: &mut impl FnMut(Label, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        if let (Some(read_back), Some((_, bytes))) = (&self.slots[self.submitted % SLOTS].read_back, &result) {
            recorder.read_back(read_back, *bytes);
        }
        self.in_flight.push_back(InFlight { fence: recorder.submit()?, result });
        self.submitted += 1;
        self.collect(SLOTS - 1, take)
    }

    /// Hands over results in order: those that are ready, and more until at most `leave` batches are in flight.
    pub fn collect<E: From<Error>>(
        &mut self,
        leave: usize,
        take: &mut impl FnMut(Label, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        loop {
            let waiting = self.in_flight.len();
            let Some(oldest) = self.in_flight.pop_front_if(|oldest| waiting > leave || oldest.fence.is_done()) else {
                return Ok(());
            };
            oldest.fence.wait()?;
            let slot = &self.slots[(self.submitted - waiting) % SLOTS];
            if let (Some(read_back), Some((label, bytes))) = (&slot.read_back, oldest.result) {
                read_back.read(bytes, |data| take(label, data))??;
            }
        }
    }
}
