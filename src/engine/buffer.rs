//! Typed buffers that stay on their device.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::{Device, Engine, Pages, gpu};
use crate::{Error, Result};

/// A CPU buffer.
pub struct HostMemory(RwLock<Pages>);

impl HostMemory {
    pub fn replace(&self, pages: Pages) {
        *self.0.write() = pages;
    }

    pub fn lock(&self, write: bool) -> Locked<'_> {
        if write { Locked::Write(self.0.write()) } else { Locked::Read(self.0.read()) }
    }
}

/// A CPU buffer that a kernel is using.
pub enum Locked<'a> {
    Read(RwLockReadGuard<'a, Pages>),
    Write(RwLockWriteGuard<'a, Pages>),
}

impl Locked<'_> {
    pub fn read<T: Pod>(&self) -> &[T] {
        match self {
            Self::Read(bytes) => bytemuck::cast_slice(bytes),
            Self::Write(bytes) => bytemuck::cast_slice(bytes),
        }
    }

    pub fn write<T: Pod>(&mut self) -> &mut [T] {
        match self {
            Self::Read(_) => unreachable!("a binding is locked as its shader declares it"),
            Self::Write(bytes) => bytemuck::cast_slice_mut(bytes),
        }
    }
}

#[derive(Clone)]
pub enum RawBuffer {
    Host(Arc<HostMemory>),
    Device(wgpu::Buffer),
}

impl RawBuffer {
    pub(super) fn host(&self) -> &HostMemory {
        let Self::Host(memory) = self else { unreachable!("a buffer stays with the engine that made it") };
        memory
    }

    pub fn device(&self) -> Option<&wgpu::Buffer> {
        let Self::Device(buffer) = self else { return None };
        Some(buffer)
    }
}

/// An array of `T` on an engine. Its content is undefined until something writes it.
#[derive(Clone)]
pub struct Buffer<T> {
    raw: RawBuffer,
    len: usize,
    element: PhantomData<T>,
}

impl<T> Buffer<T> {
    pub fn raw(&self) -> RawBuffer {
        self.raw.clone()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// An empty buffer takes one element, as a device has no smaller ones.
    pub(super) fn bytes(&self) -> usize {
        self.len.max(1) * size_of::<T>()
    }
}

impl Buffer<f32> {
    /// The same memory, for a kernel that only moves its elements, or takes several at once.
    pub fn cast<U>(&self) -> Buffer<U> {
        Buffer { raw: self.raw(), len: self.len * size_of::<f32>() / size_of::<U>(), element: PhantomData }
    }
}

/// The host's view of a buffer. On the CPU it is the buffer itself.
pub struct ReadBack {
    pub(super) source: RawBuffer,
    pub(super) staging: Option<gpu::Staging>,
}

impl ReadBack {
    /// Shows the first `bytes` bytes, once the batch that recorded the read-back is done.
    pub(super) fn read<R>(&self, bytes: usize, reader: impl FnOnce(&[u8]) -> R) -> Result<R> {
        match &self.staging {
            Some(staging) => staging.read(bytes, reader),
            None => Ok(reader(&self.source.host().lock(false).read()[..bytes])),
        }
    }
}

impl Engine {
    pub(crate) fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let bytes = len.max(1) * size_of::<T>();
        if bytes > self.buffer_limit {
            return Err(Error::Device(format!(
                "images of this size need a buffer of {} MiB, and {self} allows {} MiB; use another back end",
                bytes.div_ceil(1 << 20),
                self.buffer_limit >> 20
            )));
        }
        self.ledger.update(|costs| costs.allocations += 1);
        let raw = match &self.device {
            Device::Gpu(gpu) => RawBuffer::Device(gpu.storage(bytes)?),
            Device::Cpu(_) => RawBuffer::Host(Arc::new(HostMemory(RwLock::new(self.pages(bytes)?)))),
        };
        Ok(Buffer { raw, len, element: PhantomData })
    }

    pub(super) fn pages(&self, bytes: usize) -> Result<Pages> {
        let mut pages = self.pool.take(bytes)?;
        if matches!(&self.device, Device::Cpu(cpu) if cpu.checker.is_some()) {
            pages.fill(u8::MAX);
        }
        Ok(pages)
    }

    pub(super) fn read_back<T>(&self, buffer: &Buffer<T>) -> Result<ReadBack> {
        let staging = match &self.device {
            Device::Gpu(gpu) => Some(gpu::Staging::new(gpu, buffer.bytes())?),
            Device::Cpu(_) => None,
        };
        Ok(ReadBack { source: buffer.raw(), staging })
    }
}
