//! Records uploads, dispatches and read-backs into batches, which run in order.

use std::sync::Arc;

use bytemuck::Pod;

use super::costs::KernelCost;
use super::kernel::Dispatch;
use super::{Buffer, Device, Engine, Kernel, Pages, ReadBack, cpu, gpu};
use crate::Result;

enum Batch {
    Cpu(Arc<cpu::Cpu>, Vec<Result<cpu::Command>>),
    Gpu(Box<gpu::Encoder>),
}

/// Always has one batch open. Nothing in it runs before [`Recorder::submit`], which also reports its errors.
pub struct Recorder {
    engine: Engine,
    batch: Batch,
}

impl Recorder {
    pub fn new(engine: &Engine) -> Result<Self> {
        let batch = match &engine.device {
            Device::Cpu(cpu) => Batch::Cpu(cpu.clone(), Vec::new()),
            Device::Gpu(gpu) => Batch::Gpu(Box::new(gpu::Encoder::new(gpu.clone(), engine.ledger.clone())?)),
        };
        Ok(Self { engine: engine.clone(), batch })
    }

    /// Copies `data` to the start of `buffer`. The rest of it becomes undefined.
    pub fn upload<T>(&mut self, buffer: &Buffer<T>, data: &[impl Pod]) {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        if bytes.is_empty() {
            return;
        }
        self.count_upload(bytes.len());
        match &mut self.batch {
            Batch::Cpu(_, commands) => commands.push(self.engine.pages(buffer.bytes()).map(|mut pages| {
                pages[..bytes.len()].copy_from_slice(bytes);
                cpu::Command::Upload(buffer.raw(), pages)
            })),
            Batch::Gpu(encoder) => encoder.upload(&buffer.raw(), bytes),
        }
    }

    /// Memory to fill and give to [`Recorder::upload_pages`].
    pub fn pages_for<T>(&self, buffer: &Buffer<T>) -> Result<Pages> {
        self.engine.pages(buffer.bytes())
    }

    /// Uploads the first `bytes` bytes, with no copy on the CPU.
    pub fn upload_pages<T>(&mut self, buffer: &Buffer<T>, pages: Pages, bytes: usize) {
        self.count_upload(bytes);
        match &mut self.batch {
            Batch::Cpu(_, commands) => commands.push(Ok(cpu::Command::Upload(buffer.raw(), pages))),
            Batch::Gpu(encoder) => encoder.upload(&buffer.raw(), &pages[..bytes]),
        }
    }

    fn count_upload(&self, bytes: usize) {
        self.engine.ledger.update(|costs| costs.uploaded += bytes as u64);
    }

    pub fn run<K: Kernel>(&mut self, kernel: K, buffers: K::Buffers<'_>) {
        let cost = KernelCost { dispatches: 1, bytes: kernel.traffic() as u64, seconds: 0.0 };
        self.engine.ledger.add(K::shader().name, cost);
        self.dispatch(Dispatch::new(&kernel, buffers));
    }

    pub(super) fn dispatch(&mut self, dispatch: Dispatch) {
        match &mut self.batch {
            Batch::Cpu(_, commands) => commands.push(Ok(cpu::Command::Dispatch(dispatch))),
            Batch::Gpu(encoder) => encoder.dispatch(&dispatch),
        }
    }

    pub(super) fn read_back(&mut self, read_back: &ReadBack, bytes: usize) {
        if let (Batch::Gpu(encoder), Some(staging)) = (&mut self.batch, &read_back.staging) {
            encoder.read_back(&read_back.source, staging, bytes);
        }
    }

    pub(super) fn submit(&mut self) -> Result<Fence> {
        Ok(match &mut self.batch {
            Batch::Cpu(cpu, commands) => {
                Fence::Cpu(cpu.submit(commands.drain(..).collect::<Result<_>>()?, self.engine.ledger.clone()))
            }
            Batch::Gpu(encoder) => Fence::Gpu(encoder.submit()?),
        })
    }

    /// Submits, waits, and copies a whole buffer to the host. Streams use [`super::Slots`] instead.
    pub fn download<T: Pod>(&mut self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let (read_back, bytes) = (self.engine.read_back(buffer)?, buffer.len() * size_of::<T>());
        self.read_back(&read_back, bytes);
        self.submit()?.wait()?;
        read_back.read(bytes, bytemuck::pod_collect_to_vec)
    }
}

/// The end of a submitted batch.
pub(super) enum Fence {
    Cpu(cpu::Fence),
    Gpu(gpu::Fence),
}

impl Fence {
    pub fn is_done(&mut self) -> bool {
        match self {
            Self::Cpu(fence) => fence.is_done(),
            Self::Gpu(fence) => fence.is_done(),
        }
    }

    pub fn wait(self) -> Result<()> {
        match self {
            Self::Cpu(fence) => fence.wait(),
            Self::Gpu(fence) => fence.wait(),
        }
    }
}
