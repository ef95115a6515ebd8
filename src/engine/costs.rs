//! What recorded commands cost.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

/// The totals of one kernel.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct KernelCost {
    /// How often it ran.
    pub dispatches: u64,
    /// Bytes read plus bytes written. Within a dispatch, a byte counts once.
    pub bytes: u64,
    /// Its running time, while kernels are timed.
    pub seconds: f64,
}

/// The totals of an engine.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Costs {
    /// By kernel name.
    pub kernels: BTreeMap<&'static str, KernelCost>,
    /// Bytes sent to the device.
    pub uploaded: u64,
    /// Buffers made, staging buffers included.
    pub allocations: u64,
}

impl Costs {
    /// Dispatches of all kernels.
    pub fn dispatches(&self) -> u64 {
        self.kernels.values().map(|kernel| kernel.dispatches).sum()
    }

    /// Bytes read and written in device memory, uploads included.
    pub fn traffic(&self) -> u64 {
        self.uploaded + self.kernels.values().map(|kernel| kernel.bytes).sum::<u64>()
    }
}

#[derive(Default)]
pub(super) struct Ledger {
    costs: Mutex<Costs>,
    timing: AtomicBool,
}

impl Ledger {
    pub fn update(&self, change: impl FnOnce(&mut Costs)) {
        change(&mut self.costs.lock());
    }

    pub fn add(&self, kernel: &'static str, cost: KernelCost) {
        let mut costs = self.costs.lock();
        let total = costs.kernels.entry(kernel).or_default();
        total.dispatches += cost.dispatches;
        total.bytes += cost.bytes;
        total.seconds += cost.seconds;
    }

    pub fn take(&self) -> Costs {
        std::mem::take(&mut self.costs.lock())
    }

    pub fn set_timing(&self, on: bool) {
        self.timing.store(on, Ordering::Relaxed);
    }

    pub fn is_timing(&self) -> bool {
        self.timing.load(Ordering::Relaxed)
    }
}
