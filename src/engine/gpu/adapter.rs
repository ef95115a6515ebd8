//! The machine's adapters, best first.

use wgpu::DeviceType;

/// A GPU, or a software stand-in for one.
#[derive(Clone, Debug)]
pub struct Adapter {
    /// As its driver names it.
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// The most bytes in one storage buffer.
    pub buffer_limit: u64,
    api: wgpu::Backend,
    kind: DeviceType,
}

impl Adapter {
    pub(super) fn describe(info: &wgpu::AdapterInfo, limits: &wgpu::Limits) -> Self {
        Self {
            name: info.name.clone(),
            driver: format!("{} {}", info.driver, info.driver_info),
            buffer_limit: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
            api: info.backend,
            kind: info.device_type,
        }
    }

    /// Whether [`Backend::Auto`](crate::Backend::Auto) prefers it to the CPU kernels.
    pub fn is_hardware(&self) -> bool {
        self.kind != DeviceType::Cpu
    }
}

impl std::fmt::Display for Adapter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({:?}, {})", self.name, self.api, if self.is_hardware() { "hardware" } else { "software" })
    }
}

/// The adapters whose names contain `WGPU_ADAPTER_NAME`, if that is set, best first.
pub fn adapters() -> Vec<Adapter> {
    ranked().into_iter().map(|(described, _)| described).collect()
}

pub(super) fn ranked() -> Vec<(Adapter, wgpu::Adapter)> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default().to_lowercase();
    let mut found: Vec<_> = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()))
        .into_iter()
        .map(|adapter| (Adapter::describe(&adapter.get_info(), &adapter.limits()), adapter))
        .filter(|(described, _)| described.name.to_lowercase().contains(&wanted))
        .collect();
    found.sort_by_key(|(described, _)| match described.kind {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    found
}
