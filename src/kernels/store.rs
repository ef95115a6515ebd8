//! Tone mapping into output images, the twin of `shared/store.wgsl`.

use fearless_simd::u8x64;

use super::prelude::*;

/// Minimax fits for m in [1, 2], lowest power first: of log2(m) - (m - 1), and of 2^(m - 1).
type Fits<const LOG: usize, const EXP: usize> = ([f32; LOG], [f32; EXP]);
/// Within 0.07 of a step.
const FITS_8_BITS: Fits<4, 4> =
    ([-1.1536326, 2.047906, -1.0518876, 0.15825102], [0.45213553, 0.47777075, -0.008005335, 0.07802436]);
/// Within about one step.
const FITS_16_BITS: Fits<7, 5> = (
    [-2.0400448, 5.1129804, -5.3420153, 3.2865496, -1.2669272, 0.27515075, -0.025691262],
    [0.50996405, 0.3120164, 0.16661315, -0.0021251636, 0.013534171],
);

/// One in a float's exponent field.
const OCTAVE: f32 = (1 << 23) as f32;

/// A tone curve for each channel. A float's bits are nearly its logarithm, so a power is a line between two fixes.
#[derive(Clone, Copy)]
struct Curves<const LOG: usize, const EXP: usize> {
    power: f32,
    /// Each channel's gain is in its constant term.
    logs: [[f32; LOG]; 3],
    exp: [f32; EXP],
}

impl<const LOG: usize, const EXP: usize> Curves<LOG, EXP> {
    fn new(Display { gains, power, .. }: Display, (log, exp): Fits<LOG, EXP>, white: f32) -> Self {
        let logs = gains.map(|gain| {
            let mut log = log.map(|coefficient| coefficient * power * OCTAVE);
            log[0] += (127.0 + power * (gain.log2() - 127.0)) * OCTAVE;
            log
        });
        // The fit is scaled to meet white exactly.
        let at_one: f32 = exp.iter().sum();
        Self { power, logs, exp: exp.map(|coefficient| coefficient * white / at_one) }
    }

    /// Turns rates into the logarithms of their levels. As a pass apart from `sample`, it keeps chains of
    /// dependent instructions short enough for the CPU to overlap them.
    #[inline(always)]
    fn take_logs<S: Simd>(&self, simd: S, rows: &mut [Rates; 3], channels: usize) {
        for (row, log) in rows.iter_mut().zip(&self.logs[usize::from(channels == 1)..]).take(channels) {
            let (log, power) = (*log, self.power);
            for rates in row {
                let bits: Ints<S> = Floats::load_array(simd, rates.0).bitcast();
                let level = bits.to_float::<Floats<S>>().mul_add(power, of_mantissa(bits, &log));
                rates.0 = level.max(OCTAVE).min(127.0 * OCTAVE).to_int::<Ints<S>>().bitcast::<Floats<S>>().to_array();
            }
        }
    }

    /// The sample is in the low 16 bits.
    #[inline(always)]
    fn sample<S: Simd>(&self, simd: S, log: &Aligned) -> Words<S> {
        let level: Ints<S> = Floats::load_array(simd, log.0).bitcast();
        // Adding 2^23 rounds, and leaves the integer in the low bits.
        of_mantissa(level, &self.exp).mul_add((level & 0x7f80_0000).bitcast::<Floats<S>>(), OCTAVE).bitcast()
    }
}

#[inline(always)]
fn of_mantissa<S: Simd, const N: usize>(bits: Ints<S>, polynomial: &[f32; N]) -> Floats<S> {
    let mantissa: Floats<S> = ((bits & 0x7f_ffff) | 0x3f80_0000).bitcast();
    let mut sum = bits.simd.float(polynomial[N - 1]);
    for k in (0..N - 1).rev() {
        sum = sum.mul_add(mantissa, polynomial[k]);
    }
    sum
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

    pub(super) fn images_mut<'a>(
        &self,
        images: &'a mut [u32],
        first: u32,
        count: u32,
    ) -> impl Iterator<Item = &'a mut [u8]> + use<'a> {
        let images = images.chunks_exact_mut(self.image as usize).skip(first as usize).take(count as usize);
        images.map(bytemuck::cast_slice_mut)
    }

    pub(super) fn encoder(self, grid: &Grid) -> Encoder {
        let (bytes, words) = (Curves::new(self, FITS_8_BITS, 255.0), Curves::new(self, FITS_16_BITS, 65535.0));
        let rows = [(); 3].map(|()| vec![Aligned::default(); grid.stride as usize / LANES]);
        Encoder { display: self, bytes, words, rows }
    }
}

type Rates = Vec<Aligned>;

/// Encodes one row at a time.
pub struct Encoder {
    display: Display,
    bytes: Curves<4, 4>,
    words: Curves<7, 5>,
    /// Each channel's rates, for the caller to fill.
    pub rows: [Rates; 3],
}

impl Encoder {
    /// Uses up `rows`.
    pub fn encode(&mut self, out: &mut [u8]) {
        vectorised!(simd => self.encode_with(simd, out));
    }

    #[inline(always)]
    fn encode_with<S: Simd>(&mut self, simd: S, out: &mut [u8]) {
        let Self { display: Display { channels, sample_bytes, .. }, bytes, words, .. } = *self;
        match sample_bytes {
            1 => bytes.take_logs(simd, &mut self.rows, channels as usize),
            2 => words.take_logs(simd, &mut self.rows, channels as usize),
            _ => {}
        }
        let [red, green, blue] = &self.rows;
        let step = LANES * (channels * sample_bytes) as usize;
        macro_rules! put_each {
            (|$pixels:ident| $samples:expr) => {
                for (index, ((red, green), blue)) in red.iter().zip(green).zip(blue).enumerate() {
                    let $pixels = [red, green, blue];
                    put(out, index * step, $samples);
                }
            };
        }
        match (channels, sample_bytes) {
            (1, 1) => put_each!(|grey| {
                let samples = bytes.sample(simd, grey[0]);
                array!(|lane < LANES| samples[lane] as u8)
            }),
            (1, 2) => put_each!(|grey| {
                let samples = words.sample(simd, grey[0]);
                array!(|lane < LANES| samples[lane] as u16)
            }),
            (1, _) => put_each!(|grey| grey[0].0),
            (_, 1) => put_each!(|colours| {
                let [red, green, blue] = array!(|channel < 3| bytes.sample(simd, colours[channel]));
                let pixels = ((red & 0xff) | (green << 8) | (blue << 16)).to_bytes();
                // The last 16 bytes are overwritten by the next vector's.
                pixels.swizzle_dyn(u8x64::load_array(simd, WITHOUT_FOURTH_BYTES)).to_array()
            }),
            (_, 2) => put_each!(|colours| {
                let [red, green, blue] = array!(|channel < 3| words.sample(simd, colours[channel]));
                array!(|lane < LANES| [red[lane] as u16, green[lane] as u16, blue[lane] as u16])
            }),
            _ => put_each!(|colours| array!(|lane < LANES| array!(|channel < 3| colours[channel].0[lane]))),
        }
    }
}

const WITHOUT_FOURTH_BYTES: [u8; 64] = {
    let (mut indices, mut byte) = ([0; 64], 0);
    while byte < 48 {
        indices[byte] = (byte / 3 * 4 + byte % 3) as u8;
        byte += 1;
    }
    indices
};

/// Writes as much as the row has room for.
#[inline(always)]
fn put<T: bytemuck::Pod>(row: &mut [u8], at: usize, samples: T) {
    match row.get_mut(at..at + size_of::<T>()) {
        Some(room) => room.copy_from_slice(bytemuck::bytes_of(&samples)),
        None => put_part(&mut row[at..], samples),
    }
}

#[cold]
#[inline(never)]
fn put_part<T: bytemuck::Pod>(room: &mut [u8], samples: T) {
    room.copy_from_slice(&bytemuck::bytes_of(&samples)[..room.len()]);
}
