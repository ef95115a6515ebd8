//! What the engine needs to know of a kernel.

use bytemuck::Pod;

use super::{Locked, RawBuffer};

/// A validated shader. `build.rs` makes one for each file.
pub struct Shader {
    pub name: &'static str,
    pub source: &'static str,
    pub workgroup: [u32; 3],
    /// For each storage binding, whether the shader writes it.
    pub writes: &'static [bool],
}

impl Shader {
    /// A shader that opens with this line computes in f16 where the adapter has it.
    const HALF: &str = "alias Half = f32;";

    pub fn wgsl(&self, has_f16: bool) -> std::borrow::Cow<'static, str> {
        match has_f16 && self.source.contains(Self::HALF) {
            true => self.source.replace(Self::HALF, "enable f16; alias Half = f16;").into(),
            false => self.source.into(),
        }
    }
}

/// A shader's bindings. `build.rs` implements this for the shader's parameter struct.
pub trait Interface: Pod + Send + Sync {
    type Buffers<'a>;
    type Slices<'a>;

    fn shader() -> &'static Shader;
    fn raw(buffers: Self::Buffers<'_>) -> Vec<RawBuffer>;
    fn slices<'a>(memory: &'a mut [Locked<'_>]) -> Self::Slices<'a>;
}

/// The hand-written part of a kernel.
pub trait Kernel: Interface {
    /// How many shader threads to run.
    fn threads(&self) -> [u32; 3];

    /// The bytes read plus the bytes written. A byte that many threads read counts once.
    fn traffic(&self) -> usize;

    /// How closely the shader must match [`Kernel::run`].
    fn tolerance(&self) -> Tolerance {
        Tolerance::ROUNDING
    }

    /// The shader's Rust twin.
    fn run(&self, slices: Self::Slices<'_>);
}

/// The numbers that a kernel's output holds.
#[derive(Clone, Copy)]
pub enum Lanes {
    U8,
    U16,
    U32,
    F32,
    /// Fields of 11, 11 and 10 bits.
    Packed,
}

/// The most by which twins may differ: the RMS of the difference over the RMS of the values.
#[derive(Clone, Copy)]
pub struct Tolerance {
    pub lanes: Lanes,
    pub relative: f64,
}

impl Tolerance {
    pub const EXACT: Self = Self { lanes: Lanes::U32, relative: 0.0 };
    /// Devices differ in fused multiply-adds, and in the last bits of a division.
    pub const ROUNDING: Self = Self { lanes: Lanes::F32, relative: 2e-5 };
    /// Rounding can tip a choice between near-equal candidates, or grow in a badly conditioned solve.
    pub const SEARCH: Self = Self { lanes: Lanes::F32, relative: 2e-2 };
}

/// One recorded run of a kernel, with its type erased.
pub(super) struct Dispatch {
    pub shader: &'static Shader,
    pub parameters: Vec<u8>,
    pub buffers: Vec<RawBuffer>,
    pub threads: [u32; 3],
    pub tolerance: Tolerance,
    pub twin: fn(&[u8], &mut [Locked<'_>]),
}

impl Dispatch {
    pub fn new<K: Kernel>(kernel: &K, buffers: K::Buffers<'_>) -> Self {
        Self {
            shader: K::shader(),
            parameters: bytemuck::bytes_of(kernel).to_vec(),
            buffers: K::raw(buffers),
            threads: kernel.threads(),
            tolerance: kernel.tolerance(),
            twin: |parameters, memory| bytemuck::pod_read_unaligned::<K>(parameters).run(K::slices(memory)),
        }
    }

    pub fn run_on_cpu(&self) {
        let locks = self.buffers.iter().zip(self.shader.writes).map(|(buffer, &write)| buffer.host().lock(write));
        (self.twin)(&self.parameters, &mut locks.collect::<Vec<_>>());
    }
}
