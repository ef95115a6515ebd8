//! Devices, typed buffers and recorded batches. Nothing outside this module knows which back end runs a kernel.

mod buffer;
mod check;
mod costs;
mod cpu;
mod gpu;
mod kernel;
mod pages;
mod recorder;
mod slots;

use std::sync::Arc;

pub(crate) use buffer::{Buffer, Locked, RawBuffer, ReadBack};
pub use check::Disagreement;
pub use costs::{Costs, KernelCost};
pub use gpu::{Adapter, adapters};
pub(crate) use kernel::{Interface, Kernel, Lanes, Shader, Tolerance};
pub(crate) use pages::Pages;
pub(crate) use recorder::Recorder;
pub(crate) use slots::Slots;
pub use wgpu;

use crate::{Error, Result};

/// Where kernels run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// A hardware GPU where there is one, else the CPU
    #[default]
    Auto,
    /// The shaders, on any adapter, a software one too
    Gpu,
    /// The Rust kernels
    Cpu,
}

#[derive(Clone)]
enum Device {
    Cpu(Arc<cpu::Cpu>),
    Gpu(Arc<gpu::Gpu>),
}

/// An open back end. Clones share the device and its compiled shaders.
///
/// Keep one for many jobs: it holds up to 256 MiB of their host memory for reuse, which makes small ones much quicker.
#[derive(Clone)]
pub struct Engine {
    device: Device,
    buffer_limit: usize,
    ledger: Arc<costs::Ledger>,
    pool: Arc<pages::Pool>,
}

impl Engine {
    /// Opens a back end. `WGPU_ADAPTER_NAME` picks among several GPUs.
    pub fn new(backend: Backend) -> Result<Self> {
        let gpu = match backend {
            Backend::Cpu => None,
            Backend::Auto => gpu::Gpu::open_best(Adapter::is_hardware)?,
            Backend::Gpu => Some(gpu::Gpu::open_best(|_| true)?.ok_or_else(|| {
                Error::Device(
                    "no GPU adapter found; install a Vulkan driver (mesa-vulkan-drivers has a software one), \
                     or use --backend cpu"
                        .into(),
                )
            })?),
        };
        gpu.map_or_else(|| Self::cpu(0), |gpu| Ok(Self::on(Device::Gpu(Arc::new(gpu)))))
    }

    /// The CPU back end on so many threads. With 0 it takes `RAYON_NUM_THREADS`, or else one a core.
    pub fn cpu(threads: usize) -> Result<Self> {
        Ok(Self::on(Device::Cpu(Arc::new(cpu::Cpu::new(threads, None)?))))
    }

    /// Runs on the caller's own device, so that images can stay there.
    pub fn on_device(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self::on(Device::Gpu(Arc::new(gpu::Gpu::new(device, queue))))
    }

    /// A CPU engine that poisons new buffers, and repeats each dispatch on `other` from the same input.
    /// [`Engine::disagreements`] then has the differences.
    #[doc(hidden)]
    pub fn checked_against(other: &Self) -> Result<Self> {
        let cpu = cpu::Cpu::new(0, Some(check::Checker::new(other.clone())))?;
        Ok(Self::on(Device::Cpu(Arc::new(cpu))).with_buffer_limit(other.buffer_limit))
    }

    fn on(device: Device) -> Self {
        // Kernels index with 32 bits.
        let buffer_limit = match &device {
            Device::Cpu(_) => i32::MAX as usize,
            Device::Gpu(gpu) => gpu.buffer_limit().min(i32::MAX as u64) as usize,
        };
        Self { device, buffer_limit, ledger: Arc::default(), pool: Arc::default() }
    }

    /// Splits work as for an adapter whose buffers hold no more than `bytes`. Results stay the same.
    #[doc(hidden)]
    pub fn with_buffer_limit(self, bytes: usize) -> Self {
        Self { buffer_limit: self.buffer_limit.min(bytes), ..self }
    }

    pub(crate) fn buffer_limit(&self) -> usize {
        self.buffer_limit
    }

    /// Whether the shaders do the work.
    pub fn is_gpu(&self) -> bool {
        matches!(self.device, Device::Gpu(_))
    }

    /// Each kernel's worst difference so far, on an engine from [`Engine::checked_against`].
    pub(crate) fn disagreements(&self) -> Vec<Disagreement> {
        match &self.device {
            Device::Cpu(cpu) => cpu.checker.as_ref().map(check::Checker::worst).unwrap_or_default(),
            Device::Gpu(_) => Vec::new(),
        }
    }

    /// Times each dispatch from now on, or stops. That slows a GPU a little. False if the device has no timestamps.
    #[doc(hidden)]
    pub fn time_kernels(&self, on: bool) -> bool {
        let able = match &self.device {
            Device::Cpu(_) => true,
            Device::Gpu(gpu) => gpu.has_timestamps(),
        };
        self.ledger.set_timing(on && able);
        able
    }

    /// What has been recorded since the last call.
    #[doc(hidden)]
    pub fn take_costs(&self) -> Costs {
        self.ledger.take()
    }
}

impl std::fmt::Display for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.device {
            Device::Cpu(cpu) => cpu.fmt(f),
            Device::Gpu(gpu) => gpu.adapter().fmt(f),
        }
    }
}
