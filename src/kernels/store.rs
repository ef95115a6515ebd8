//! Tone mapping into output images, the twin of `shared/store.wgsl`.

use fearless_simd::u8x64;

use super::prelude::*;

/// Chebyshev fits on [0, 1], lowest power first: log2(1 + x) / x and 2^x. A power is within a 16-bit step.
const LOG2: [f32; 6] = [1.442_681_5, -0.720_358_8, 0.468_658_9, -0.301_638, 0.144_471_1, -0.033_822_045];
const EXP2: [f32; 5] = [1.000_003_5, 0.692_972_9, 0.241_604_36, 0.051_744_998, 0.013_670_309];

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Floats<S>, coefficients: [f32; N]) -> Floats<S> {
    let mut sum = x.simd.float(coefficients[N - 1]);
    for k in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[k]);
    }
    sum
}

/// For `base` in (0, 1].
#[inline(always)]
fn pow<S: Simd>(base: Floats<S>, power: f32) -> Floats<S> {
    let bits: Ints<S> = base.bitcast();
    let fraction = ((bits & 0x7f_ffff) | 0x3f80_0000).bitcast::<Floats<S>>() - 1.0;
    let log = polynomial(fraction, LOG2).mul_add(fraction, ((bits >> 23) - 127).to_float::<Floats<S>>());
    let exponent = (log * power).max(-100.0);
    let whole = exponent.floor();
    (polynomial(exponent - whole, EXP2).bitcast::<Ints<S>>() + (whole.to_int::<Ints<S>>() << 23)).bitcast()
}

impl Display {
    pub(super) fn tolerance(&self) -> Tolerance {
        // A value near a half may round either way.
        match self.sample_bytes {
            1 => Tolerance { lanes: Lanes::U8, relative: 5e-3 },
            2 => Tolerance { lanes: Lanes::U16, relative: 1e-4 },
            _ => Tolerance::ROUNDING,
        }
    }

    pub(super) fn bytes(&self, images: u32) -> usize {
        4 * self.image as usize * images as usize
    }

    pub(super) fn images_mut<'a>(&self, images: &'a mut [u32], first: u32, count: u32) -> impl Iterator<Item = &'a mut [u8]> + use<'a> {
        let images = images.chunks_exact_mut(self.image as usize).skip(first as usize).take(count as usize);
        images.map(bytemuck::cast_slice_mut)
    }

    #[inline(always)]
    fn samples<S: Simd>(&self, rates: Floats<S>, channel: usize) -> Words<S> {
        if self.sample_bytes == 4 {
            return rates.bitcast();
        }
        let white = if self.sample_bytes == 1 { 255.0 } else { 65535.0 };
        let level = pow((rates * self.gains[channel]).max(1e-30).min(1.0), self.power);
        level.mul_add(white, 0.5).min(white).to_int::<Ints<S>>().bitcast()
    }

    #[inline(always)]
    pub(super) fn store_grey<S: Simd>(&self, row: &mut [u8], x: usize, grey: Floats<S>) {
        let samples = self.samples(grey, 1).to_array();
        match self.sample_bytes {
            1 => put(row, x, &array!(|lane < LANES| samples[lane] as u8)),
            2 => put(row, 2 * x, &array!(|lane < LANES| samples[lane] as u16)),
            _ => put(row, 4 * x, &samples),
        }
    }

    #[inline(always)]
    pub(super) fn store_colour<S: Simd>(&self, row: &mut [u8], x: usize, colours: [Floats<S>; 3]) {
        let [red, green, blue] = array!(|channel < 3| self.samples(colours[channel], channel));
        match self.sample_bytes {
            1 => {
                let tight = u8x64::from_fn(red.simd, |byte| (byte % 16 / 3 * 4 + byte % 16 % 3) as u8 % 16);
                let quads = (red | (green << 8) | (blue << 16)).to_bytes().swizzle_dyn_within_blocks(tight).to_array();
                let quads: [[u8; 16]; 4] = bytemuck::cast(quads);
                // Each store's last four bytes are overwritten by the next.
                for (quad, bytes) in quads.iter().enumerate() {
                    put(row, 3 * x + 12 * quad, bytes);
                }
            }
            2 => put(row, 6 * x, &array!(|lane < LANES| [red[lane] as u16, green[lane] as u16, blue[lane] as u16])),
            _ => put(row, 12 * x, &array!(|lane < LANES| [red[lane], green[lane], blue[lane]])),
        }
    }
}

/// Writes as much as the row has room for.
#[inline(always)]
fn put(row: &mut [u8], at: usize, samples: &impl bytemuck::Pod) {
    let bytes = bytemuck::bytes_of(samples);
    match row.get_mut(at..at + bytes.len()) {
        Some(room) => room.copy_from_slice(bytes),
        None => put_part(row, at, bytes),
    }
}

#[cold]
fn put_part(row: &mut [u8], at: usize, bytes: &[u8]) {
    if let Some(room) = row.get_mut(at..) {
        room.copy_from_slice(&bytes[..room.len()]);
    }
}
