//! Vectors of 16 lanes. One body compiles for each instruction set, so everything here must inline into it.

use std::mem::MaybeUninit;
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
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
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

/// The sum of each vector's lanes. Sharing the steps makes it several times quicker than one at a time.
#[inline(always)]
pub fn sum_each<S: Simd>(vectors: [Floats<S>; 8]) -> [f32; 8] {
    let four = array!(|k < 4| add_pairs(vectors[2 * k], vectors[2 * k + 1]));
    let one = add_pairs(add_pairs(four[0], four[1]), add_pairs(four[2], four[3]));
    add_pairs(one, one).split().0.to_array()
}

#[inline(always)]
fn add_pairs<S: Simd>(first: Floats<S>, second: Floats<S>) -> Floats<S> {
    let (even, odd) = first.deinterleave(second);
    even + odd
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
    (|$index:ident < $len:tt| $item:expr) => {
        $crate::kernels::vector::inlined_array::<_, $len>(
            #[inline(always)]
            |$index| $item,
        )
    };
}
pub(crate) use array;

#[inline(always)]
pub fn inlined_array<T: Copy, const N: usize>(mut item: impl FnMut(usize) -> T) -> [T; N] {
    let mut items = [MaybeUninit::uninit(); N];
    // Where a vector takes several registers, LLVM would keep even a short loop, and its vectors in memory.
    macro_rules! write_each {
        ($($index:literal)*) => {
            $(if const { $index < N } { items[$index % N].write(item($index)); })*
        };
    }
    if const { N <= 4 } {
        write_each!(0 1 2 3);
    } else {
        for (index, place) in items.iter_mut().enumerate() {
            place.write(item(index));
        }
    }
    // SAFETY: every item is written, and `MaybeUninit<T>` has the layout of `T`.
    unsafe { items.as_ptr().cast::<[T; N]>().read() }
}

/// Repeats a body for each index, so that it can index vectors that stay in registers.
macro_rules! unrolled {
    ($index:ident in [$($value:literal)*] $body:block) => {
        $({ let $index: usize = $value; $body })*
    };
}
pub(crate) use unrolled;

/// Compiles a body for each instruction set, and runs the chosen one. With `@move` it takes what it uses.
#[cfg(target_arch = "x86_64")]
macro_rules! vectorised {
    ($(@$capture:tt)? $simd:pat_param => $body:expr) => {{
        // SSE4.2 is left to SSE2: few CPUs have it without AVX2, and each set adds to the build.
        let level = $crate::kernels::instruction_set();
        match (level.as_avx512(), level.as_avx2(), level.as_sse2()) {
            (Some(set), _, _) => $crate::kernels::with_set(
                set,
                #[inline(always)]
                $($capture)? |$simd| $body,
            ),
            (_, Some(set), _) => $crate::kernels::with_set(
                set,
                #[inline(always)]
                $($capture)? |$simd| $body,
            ),
            (_, _, Some(set)) => $crate::kernels::with_set(
                set,
                #[inline(always)]
                $($capture)? |$simd| $body,
            ),
            _ => unreachable!("x86-64 has SSE2"),
        }
    }};
}
#[cfg(not(target_arch = "x86_64"))]
macro_rules! vectorised {
    ($(@$capture:tt)? $simd:pat_param => $body:expr) => {
        fearless_simd::dispatch!($crate::kernels::instruction_set(), set => $crate::kernels::with_set(set, #[inline(always)] $($capture)? |$simd| $body))
    };
}
pub(crate) use vectorised;

#[inline(always)]
pub fn with_set<S: Simd, R>(set: S, body: impl FnOnce(S) -> R) -> R {
    set.vectorize(
        #[inline(always)]
        || body(set),
    )
}
