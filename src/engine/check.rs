//! Holds each shader to its Rust twin, on the very input that a pipeline gives it.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::kernel::Dispatch;
use super::{Engine, Lanes, Recorder};
use crate::Result;

/// How far a shader's output is from its twin's, in the dispatch where it was furthest.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Disagreement {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The RMS of the difference over the RMS of the values.
    pub error: f64,
    /// The most that `error` may be.
    pub tolerance: f64,
}

impl Disagreement {
    /// Whether the error is within the tolerance.
    pub fn holds(&self) -> bool {
        self.error <= self.tolerance
    }

    fn severity(&self) -> f64 {
        self.error / self.tolerance.max(f64::MIN_POSITIVE)
    }
}

pub struct Checker {
    other: Engine,
    worst: Mutex<BTreeMap<&'static str, Disagreement>>,
}

impl Checker {
    pub fn new(other: Engine) -> Self {
        Self { other, worst: Mutex::default() }
    }

    pub fn worst(&self) -> Vec<Disagreement> {
        self.worst.lock().values().copied().collect()
    }

    /// Runs a CPU dispatch, and the same on a copy of its buffers on the other engine.
    pub(super) fn run(&self, dispatch: &Dispatch) -> Result<()> {
        let mut recorder = Recorder::new(&self.other)?;
        let mut copies = Vec::new();
        for buffer in &dispatch.buffers {
            let memory = buffer.host().lock(false);
            let copy = self.other.buffer::<u32>(memory.read::<u32>().len())?;
            recorder.upload(&copy, memory.read::<u32>());
            copies.push(copy);
        }
        let buffers = copies.iter().map(|copy| copy.raw()).collect();
        recorder.dispatch(Dispatch { buffers, parameters: dispatch.parameters.clone(), ..*dispatch });
        dispatch.run_on_cpu();

        for ((buffer, copy), _) in dispatch.buffers.iter().zip(&copies).zip(dispatch.shader.writes).filter(|(_, w)| **w)
        {
            let error =
                relative_error(buffer.host().lock(false).read(), &recorder.download(copy)?, dispatch.tolerance.lanes);
            let found = Disagreement { kernel: dispatch.shader.name, error, tolerance: dispatch.tolerance.relative };
            let mut worst = self.worst.lock();
            let worst = worst.entry(found.kernel).or_insert(found);
            if found.severity() > worst.severity() {
                *worst = found;
            }
        }
        Ok(())
    }
}

fn relative_error(ours: &[u32], theirs: &[u32], lanes: Lanes) -> f64 {
    let numbers = |word: u32| match lanes {
        Lanes::U8 => word.to_le_bytes().map(f64::from),
        Lanes::U16 => [word & 0xffff, word >> 16, 0, 0].map(f64::from),
        Lanes::Packed => [word & 0x7ff, word >> 11 & 0x7ff, word >> 22, 0].map(f64::from),
        Lanes::U32 => [word, 0, 0, 0].map(f64::from),
        Lanes::F32 => [f32::from_bits(word).into(), 0.0, 0.0, 0.0],
    };
    // The floor keeps an output of rounding noise alone, such as a still scene's flow, from counting as all error.
    const FLOOR: f64 = 1e-2;
    let (mut difference, mut size) = (0.0, 0.0);
    // Poison that both twins left alone counts for nothing.
    for (&a, &b) in ours.iter().zip(theirs).filter(|&(&a, &b)| a & b != u32::MAX) {
        for (a, b) in numbers(a).into_iter().zip(numbers(b)) {
            difference += (a - b).powi(2);
            size += a * a + FLOOR * FLOOR;
        }
    }
    let error = if difference == 0.0 { 0.0 } else { (difference / size).sqrt() };
    if error.is_nan() { f64::INFINITY } else { error }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_one_twin_leaves_unwritten_is_an_error() {
        let [one, two] = [1f32, 2.0].map(f32::to_bits);
        assert_eq!(relative_error(&[one, u32::MAX], &[one, u32::MAX], Lanes::F32), 0.0);
        assert_eq!(relative_error(&[one, u32::MAX], &[one, one], Lanes::F32), f64::INFINITY);
        assert!((relative_error(&[one], &[two], Lanes::F32) - 1.0).abs() < 1e-3);
    }
}
