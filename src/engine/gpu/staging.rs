//! Host-visible buffers, through which data reaches and leaves the device.

use std::sync::{Arc, mpsc};

use wgpu::BufferUsages as Usage;

use super::Gpu;
use crate::Result;
use crate::engine::costs::Ledger;

/// Where a read-back lands.
pub struct Staging {
    gpu: Arc<Gpu>,
    buffer: wgpu::Buffer,
}

impl Staging {
    pub fn new(gpu: &Arc<Gpu>, bytes: usize) -> Result<Self> {
        Ok(Self { gpu: gpu.clone(), buffer: gpu.buffer(bytes, Usage::MAP_READ | Usage::COPY_DST)? })
    }

    pub(super) fn fill_from(&self, encoder: &mut wgpu::CommandEncoder, source: &wgpu::Buffer, bytes: usize) {
        encoder.copy_buffer_to_buffer(source, 0, &self.buffer, 0, bytes as u64);
        // A failure shows in `read`.
        encoder.map_buffer_on_submit(&self.buffer, wgpu::MapMode::Read, .., |_| {});
    }

    pub fn read<R>(&self, bytes: usize, reader: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let view = self.gpu.guarded(|| self.buffer.get_mapped_range(..))?.map_err(|cause| self.gpu.failure(cause))?;
        let result = reader(&view[..bytes]);
        drop(view);
        self.gpu.guarded(|| self.buffer.unmap())?;
        Ok(result)
    }
}

/// Mapped upload buffers, each reused once the device has read it. Unlike wgpu's belt, it survives a lost device.
pub(super) struct UploadPool {
    free: Vec<wgpu::Buffer>,
    give_back: mpsc::Sender<wgpu::Buffer>,
    given_back: mpsc::Receiver<wgpu::Buffer>,
}

impl UploadPool {
    pub fn new() -> Self {
        let (give_back, given_back) = mpsc::channel();
        Self { free: Vec::new(), give_back, given_back }
    }

    pub fn upload(
        &mut self,
        (gpu, ledger): (&Gpu, &Ledger),
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::Buffer,
        bytes: &[u8],
    ) -> Result<()> {
        self.free.extend(self.given_back.try_iter());
        let size = bytes.len().next_power_of_two().max(1 << 16);
        let staging = match self.free.iter().position(|buffer| buffer.size() == size as u64) {
            Some(index) => self.free.swap_remove(index),
            None => {
                ledger.update(|costs| costs.allocations += 1);
                gpu.buffer(size, Usage::MAP_WRITE | Usage::COPY_SRC)?
            }
        };
        let copied = gpu.guarded(|| {
            staging.get_mapped_range_mut(..)?.slice(..bytes.len()).copy_from_slice(bytes);
            staging.unmap();
            Ok::<_, wgpu::MapRangeError>(())
        });
        copied?.map_err(|cause| gpu.failure(cause))?;
        encoder.copy_buffer_to_buffer(&staging, 0, target, 0, bytes.len().next_multiple_of(4) as u64);
        let (give_back, mapped) = (self.give_back.clone(), staging.clone());
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Write, .., move |outcome| {
            if outcome.is_ok() {
                // The pool may be gone by now.
                let _ = give_back.send(mapped);
            }
        });
        Ok(())
    }
}
