//! The GPU back end: the device, its compiled shaders, and its errors.

mod adapter;
mod encoder;
mod staging;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

pub use adapter::{Adapter, adapters};
pub use encoder::{Encoder, Fence};
use parking_lot::Mutex;
pub use staging::Staging;

use super::Shader;
use crate::{Error, Result};

/// The room for one dispatch's parameters, and the largest offset alignment that an adapter may ask for.
const PARAMETER_BYTES: usize = 256;

#[derive(Clone)]
struct Pipeline {
    compute: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipelines: Mutex<HashMap<&'static str, Pipeline>>,
    /// Why the device was lost. A caller's own device keeps its own callback, and leaves this empty.
    lost: Arc<OnceLock<String>>,
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self { device, queue, pipelines: Mutex::default(), lost: Arc::default() }
    }

    /// Opens the best adapter that `suits`, with all that its limits allow.
    pub fn open_best(suits: impl Fn(&Adapter) -> bool) -> Result<Option<Self>> {
        let Some((described, adapter)) = adapter::ranked().into_iter().find(|(adapter, _)| suits(adapter)) else {
            return Ok(None);
        };
        let request = adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.features() & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::SHADER_F16),
            required_limits: adapter.limits(),
            ..Default::default()
        });
        let (device, queue) = pollster::block_on(request)
            .map_err(|cause| Error::Device(format!("can't open {described}: {cause}; use --backend cpu")))?;
        let gpu = Self::new(device, queue);
        let lost = gpu.lost.clone();
        gpu.device.set_device_lost_callback(move |reason, message| {
            lost.get_or_init(|| format!("the device was lost ({reason:?}) {message}"));
        });
        Ok(Some(gpu))
    }

    pub fn adapter(&self) -> Adapter {
        Adapter::describe(&self.device.adapter_info(), &self.device.limits())
    }

    pub fn buffer_limit(&self) -> u64 {
        self.adapter().buffer_limit
    }

    pub fn has_timestamps(&self) -> bool {
        self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY)
    }

    pub fn storage(&self, bytes: usize) -> Result<wgpu::Buffer> {
        use wgpu::BufferUsages as Usage;
        self.buffer(bytes, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)
    }

    fn buffer(&self, bytes: usize, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let mapped_at_creation = usage.contains(wgpu::BufferUsages::MAP_WRITE);
        let descriptor = wgpu::BufferDescriptor { label: None, size: bytes as u64, usage, mapped_at_creation };
        self.guarded(|| self.device.create_buffer(&descriptor))
    }

    fn failure(&self, cause: impl ToString) -> Error {
        let cause = self.lost.get().cloned().unwrap_or_else(|| cause.to_string());
        let line = cause.split_whitespace().collect::<Vec<_>>().join(" ");
        Error::Device(format!("the GPU failed: {line}; lower the batch size, or use --backend cpu"))
    }

    /// Turns whatever goes wrong in `work` into an error. wgpu itself panics on some calls to a lost device.
    fn guarded<R>(&self, work: impl FnOnce() -> R) -> Result<R> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        if let Some(cause) = self.lost.get() {
            return Err(self.failure(cause));
        }
        let scopes = [Validation, Internal, OutOfMemory].map(|filter| self.device.push_error_scope(filter));
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        match errors.first() {
            Some(error) => Err(self.failure(error)),
            None => outcome.map_err(|_| self.failure("the device was lost")),
        }
    }

    fn pipeline(&self, shader: &'static Shader) -> Result<Pipeline> {
        let mut pipelines = self.pipelines.lock();
        if !pipelines.contains_key(shader.name) {
            pipelines.insert(shader.name, self.guarded(|| self.compile(shader))?);
        }
        Ok(pipelines[shader.name].clone())
    }

    fn compile(&self, shader: &Shader) -> Pipeline {
        let label = Some(shader.name);
        let storage = shader.writes.iter().map(|writes| wgpu::BufferBindingType::Storage { read_only: !writes });
        let entries: Vec<_> = (0..)
            .zip([wgpu::BufferBindingType::Uniform].into_iter().chain(storage))
            .map(|(binding, ty)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: binding == 0, min_binding_size: None },
                count: None,
            })
            .collect();
        let layout =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let has_f16 = self.device.features().contains(wgpu::Features::SHADER_F16);
        let source = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(shader.wgsl(has_f16)) };
        // The counters that bound loops keep drivers from unrolling them.
        let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        // SAFETY: the shaders are the crate's own, and each of their loops has a fixed or parameter-given count.
        let module = unsafe { self.device.create_shader_module_trusted(source, checks) };
        let compute = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&layout)],
                immediate_size: 0,
            })),
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Pipeline { compute, layout }
    }
}
