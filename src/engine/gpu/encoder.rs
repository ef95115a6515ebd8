//! Turns recorded commands into wgpu submissions.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use wgpu::BufferUsages as Usage;

use super::staging::UploadPool;
use super::{Gpu, PARAMETER_BYTES, Pipeline, Staging};
use crate::engine::RawBuffer;
use crate::engine::costs::{KernelCost, Ledger};
use crate::engine::kernel::Dispatch;
use crate::{Error, Result};

/// The most dispatches in one submission. A longer batch goes in several.
const DISPATCHES: usize = 1024;

/// Two timestamps for each dispatch of a submission.
struct Stopwatch {
    queries: wgpu::QuerySet,
    kernels: Vec<&'static str>,
}

pub struct Encoder {
    gpu: Arc<Gpu>,
    ledger: Arc<Ledger>,
    /// Declared before `commands`, as it must end first.
    pass: Option<wgpu::ComputePass<'static>>,
    commands: wgpu::CommandEncoder,
    /// Each dispatch has its own part of `uniforms`, as all are written before any runs.
    parameters: Vec<u8>,
    uniforms: wgpu::Buffer,
    bind_groups: HashMap<(&'static str, Vec<wgpu::Buffer>), (Pipeline, wgpu::BindGroup)>,
    uploads: UploadPool,
    stopwatch: Option<Stopwatch>,
    times: Vec<(Vec<&'static str>, Staging)>,
    error: Option<Error>,
}

fn on_device(buffer: &RawBuffer) -> &wgpu::Buffer {
    buffer.device().expect("a buffer stays with the engine that made it")
}

impl Encoder {
    pub(in crate::engine) fn new(gpu: Arc<Gpu>, ledger: Arc<Ledger>) -> Result<Self> {
        Ok(Self {
            pass: None,
            commands: gpu.guarded(|| gpu.device.create_command_encoder(&Default::default()))?,
            parameters: Vec::new(),
            uniforms: gpu.buffer(DISPATCHES * PARAMETER_BYTES, Usage::UNIFORM | Usage::COPY_DST)?,
            bind_groups: HashMap::new(),
            uploads: UploadPool::new(),
            stopwatch: None,
            times: Vec::new(),
            error: None,
            gpu,
            ledger,
        })
    }

    /// Keeps a batch's first error for `submit`, and records nothing after it.
    fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) {
        if self.error.is_none() {
            self.error = step(self).err();
        }
    }

    pub fn upload(&mut self, target: &RawBuffer, bytes: &[u8]) {
        self.pass = None;
        self.attempt(|this| {
            this.uploads.upload((&this.gpu, &this.ledger), &mut this.commands, on_device(target), bytes)
        });
    }

    pub fn read_back(&mut self, source: &RawBuffer, staging: &Staging, bytes: usize) {
        self.pass = None;
        staging.fill_from(&mut self.commands, on_device(source), bytes);
    }

    pub(in crate::engine) fn dispatch(&mut self, dispatch: &Dispatch) {
        self.attempt(|this| {
            if this.parameters.len() == DISPATCHES * PARAMETER_BYTES {
                this.flush()?;
            }
            let (pipeline, bind_group) = this.bind(dispatch)?;
            let offset = this.parameters.len();
            this.parameters.extend(&dispatch.parameters);
            this.parameters.resize(offset + PARAMETER_BYTES, 0);
            let pass = this.pass_for(dispatch.shader.name)?;
            pass.set_pipeline(&pipeline.compute);
            pass.set_bind_group(0, &bind_group, &[offset as u32]);
            let [x, y, z] = [0, 1, 2].map(|axis| dispatch.threads[axis].div_ceil(dispatch.shader.workgroup[axis]));
            pass.dispatch_workgroups(x, y, z);
            Ok(())
        });
    }

    fn bind(&mut self, dispatch: &Dispatch) -> Result<(Pipeline, wgpu::BindGroup)> {
        let key = (dispatch.shader.name, dispatch.buffers.iter().map(on_device).cloned().collect::<Vec<_>>());
        if let Some(bound) = self.bind_groups.get(&key) {
            return Ok(bound.clone());
        }
        let pipeline = self.gpu.pipeline(dispatch.shader)?;
        let size = wgpu::BufferSize::new(PARAMETER_BYTES as u64);
        let parameters = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.uniforms, offset: 0, size });
        let resources = [parameters].into_iter().chain(key.1.iter().map(wgpu::Buffer::as_entire_binding));
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        let descriptor = wgpu::BindGroupDescriptor { label: Some(key.0), layout: &pipeline.layout, entries: &entries };
        let bind_group = self.gpu.guarded(|| self.gpu.device.create_bind_group(&descriptor))?;
        Ok(self.bind_groups.entry(key).or_insert((pipeline, bind_group)).clone())
    }

    /// Dispatches share a pass, unless each is timed.
    fn pass_for(&mut self, kernel: &'static str) -> Result<&mut wgpu::ComputePass<'static>> {
        let mut descriptor = wgpu::ComputePassDescriptor::default();
        if self.ledger.is_timing() {
            self.pass = None;
            let stopwatch = match &mut self.stopwatch {
                Some(stopwatch) => stopwatch,
                empty => {
                    let count = 2 * DISPATCHES as u32;
                    let set = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count };
                    let queries = self.gpu.guarded(|| self.gpu.device.create_query_set(&set))?;
                    empty.insert(Stopwatch { queries, kernels: Vec::new() })
                }
            };
            let index = 2 * stopwatch.kernels.len() as u32;
            stopwatch.kernels.push(kernel);
            descriptor.timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                query_set: &stopwatch.queries,
                beginning_of_pass_write_index: Some(index),
                end_of_pass_write_index: Some(index + 1),
            });
        }
        Ok(self.pass.get_or_insert_with(|| self.commands.begin_compute_pass(&descriptor).forget_lifetime()))
    }

    fn flush(&mut self) -> Result<wgpu::SubmissionIndex> {
        self.pass = None;
        let gpu = &self.gpu;
        if let Some(Stopwatch { queries, kernels }) = self.stopwatch.take() {
            let bytes = kernels.len() * size_of::<[u64; 2]>();
            let (resolved, staging) =
                (gpu.buffer(bytes, Usage::QUERY_RESOLVE | Usage::COPY_SRC)?, Staging::new(gpu, bytes)?);
            self.commands.resolve_query_set(&queries, 0..2 * kernels.len() as u32, &resolved, 0);
            staging.fill_from(&mut self.commands, &resolved, bytes);
            self.times.push((kernels, staging));
        }
        let [mut opening, next] =
            gpu.guarded(|| [(); 2].map(|()| gpu.device.create_command_encoder(&Default::default())))?;
        self.uploads.upload((gpu, &self.ledger), &mut opening, &self.uniforms, &self.parameters)?;
        self.parameters.clear();
        let commands = std::mem::replace(&mut self.commands, next);
        let finished = gpu.guarded(|| [opening.finish(), commands.finish()])?;
        gpu.guarded(|| gpu.queue.submit(finished))?.ok_or_else(|| gpu.failure("it refused a batch"))
    }

    pub fn submit(&mut self) -> Result<Fence> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        let index = self.flush()?;
        let done = Arc::new(AtomicBool::new(false));
        let flag = done.clone();
        self.gpu.queue.on_submitted_work_done(move || flag.store(true, Ordering::Release));
        Ok(Fence {
            gpu: self.gpu.clone(),
            ledger: self.ledger.clone(),
            index,
            done,
            times: std::mem::take(&mut self.times),
        })
    }
}

pub struct Fence {
    gpu: Arc<Gpu>,
    ledger: Arc<Ledger>,
    index: wgpu::SubmissionIndex,
    done: Arc<AtomicBool>,
    times: Vec<(Vec<&'static str>, Staging)>,
}

impl Fence {
    /// Also true after a failure, which `wait` then reports.
    pub fn is_done(&self) -> bool {
        self.gpu.guarded(|| self.gpu.device.poll(wgpu::PollType::Poll)).is_err() || self.done.load(Ordering::Acquire)
    }

    pub fn wait(self) -> Result<()> {
        let until = wgpu::PollType::Wait { submission_index: Some(self.index), timeout: None };
        self.gpu.guarded(|| self.gpu.device.poll(until))?.map_err(|cause| self.gpu.failure(cause))?;
        let tick = f64::from(self.gpu.queue.get_timestamp_period()) * 1e-9;
        for (kernels, staging) in self.times {
            let stamps: Vec<[u64; 2]> =
                staging.read(kernels.len() * size_of::<[u64; 2]>(), bytemuck::pod_collect_to_vec)?;
            for (kernel, [start, end]) in kernels.into_iter().zip(stamps) {
                self.ledger
                    .add(kernel, KernelCost { seconds: end.saturating_sub(start) as f64 * tick, ..Default::default() });
            }
        }
        Ok(())
    }
}
