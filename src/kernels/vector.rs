//! Vectors of 16 lanes. One body compiles for each instruction set, so everything here must inline into it.

use std::sync::LazyLock;

use fearless_simd::Level;
pub use fearless_simd::Simd;
use fearless_simd::prelude::*;

/// The CPU's best instruction set, or the lesser one that `SPIKEGLOW_SIMD` names: `avx2` or `baseline`.
pub fn instruction_set() -> Level {
    static CHOSEN: LazyLock<Level> = LazyLock::new(|| match std::env::var("SPIKEGLOW_SIMD").as_deref() {
        Ok("baseline") => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => Level::new().as_avx2().map_or(Level::new(), Level::Avx2),
        _ => Level::new(),
    });
    *CHOSEN
}

pub const LANES: usize = 16;

pub type Floats<S> = fearless_simd::f32x16<S>;
pub type Ints<S> = fearless_simd::i32x16<S>;
pub type Words<S> = fearless_simd::u32x16<S>;
pub type Mask<S> = fearless_simd::mask32x16<S>;

/// A vector in scratch memory, within one cache line.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Aligned(pub [f32; LANES]);

/// Short names for making vectors.
pub trait Vectors: Simd {
    #[inline(always)]
    fn float(self, value: f32) -> Floats<Self> {
        Floats::splat(self, value)
    }

    #[inline(always)]
    fn int(self, value: i32) -> Ints<Self> {
        Ints::splat(self, value)
    }

    #[inline(always)]
    fn floats(self, data: &[f32], at: usize) -> Floats<Self> {
        Floats::from_slice(self, &data[at..][..LANES])
    }

    #[inline(always)]
    fn words(self, data: &[u32], at: usize) -> Words<Self> {
        Words::from_slice(self, &data[at..][..LANES])
    }

    /// `x`, `x + 1` and so on.
    #[inline(always)]
    fn columns(self, x: usize) -> Ints<Self> {
        Ints::from_fn(self, |lane| lane as i32) + x as i32
    }

    /// The lanes whose column has this parity, in a vector that starts at an even column.
    #[inline(always)]
    fn parity(self, odd: usize) -> Mask<Self> {
        (self.columns(0) & 1).simd_eq((odd & 1) as i32)
    }
}

impl<S: Simd> Vectors for S {}

#[inline(always)]
pub fn store<S: Simd, V: SimdBase<S>>(row: &mut [V::Element], at: usize, vector: V) {
    vector.store_slice(&mut row[at..][..V::LEN]);
}

#[inline(always)]
pub fn mix<S: Simd, V: SimdFloat<S>>(from: V, to: V, share: V) -> V {
    (to - from).mul_add(share, from)
}

/// Lane k of the result is lane `lanes[k]` of `vector`.
#[inline(always)]
pub fn permute<S: Simd>(vector: Floats<S>, lanes: Ints<S>) -> Floats<S> {
    vector.swizzle_dyn(((lanes & 15) * 0x0404_0404 + 0x0302_0100).to_bytes())
}

/// Asks for the cache line of an element that will be read soon. The index may be out of range.
#[inline(always)]
pub fn prefetch<T>(data: &[T], index: usize) {
    let _address = data.as_ptr().wrapping_add(index);
    // SAFETY: a prefetch never faults, and every x86-64 CPU has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch(_address.cast(), std::arch::x86_64::_MM_HINT_T0)
    };
}

/// Like `std::array::from_fn`, whose loop may stay outside the caller and so lose its instruction set.
macro_rules! array {
    (|$index:ident < $len:tt| $item:expr) => {{
        let mut items = [{
            let $index = 0usize;
            $item
        }; $len];
        #[allow(clippy::needless_range_loop)]
        for $index in 1..$len {
            items[$index] = $item;
        }
        items
    }};
}
pub(crate) use array;
