//! The length of a frame, from a stream's own bits.
//!
//! A pixel that has just fired has lost its charge, so its bits in neighbouring frames coincide less than any others do.

use realfft::RealFftPlanner;

use crate::Result;
use crate::bits::coincidences;
use crate::io::bytes::Bytes;
use crate::kernels::vectorised;

/// The shortest frame that is looked for, in bytes.
const SHORTEST: usize = 32;
/// Standard deviations at which chance is ruled out.
pub const CERTAIN: f64 = 7.0;
/// A lag is compared with those up to so many bytes either side.
const NEAR: usize = 6;

/// One attempt: so many bytes are compared with those that follow them, at every lag up to `reach`.
struct Search {
    window: usize,
    reach: usize,
    /// The bytes over which the likeliest lags are then checked.
    span: usize,
    /// Whether it sees so little that a bold pattern in the picture could pass for a frame.
    is_hasty: bool,
}

/// The quick ones come first, as they settle most recordings.
const SEARCHES: [Search; 4] = [
    Search { window: 1 << 12, reach: 1 << 14, span: 1 << 14, is_hasty: true },
    Search { window: 1 << 14, reach: 1 << 19, span: 1 << 16, is_hasty: true },
    Search { window: 1 << 18, reach: 1 << 19, span: 1 << 19, is_hasty: false },
    Search { window: 1 << 21, reach: 1 << 21, span: 1 << 21, is_hasty: false },
];

/// Where to take `length` bytes: two fifths of the way in, where a simulated sensor's pixels no longer fire in step.
pub fn sample_start(bytes: &dyn Bytes, length: usize) -> u64 {
    bytes.len().unwrap_or(0).saturating_sub(length as u64) / 5 * 2
}

/// How many standard deviations fewer of the first `span` bytes' spikes coincide at a lag of so many bits than at any
/// of the lags around it, or 0.
fn dip(sample: &[u8], span: usize, lag: usize) -> f64 {
    let room = sample.len().checked_sub(lag / 8 + NEAR + 1).filter(|_| lag >= 8 * SHORTEST);
    let Some(early) = room.map(|room| &sample[..span.min(room)]) else { return 0.0 };
    let (here, mut least) = (coincidences(early, sample, lag), f64::INFINITY);
    for other in (1..=NEAR).flat_map(|bytes| [lag - 8 * bytes, lag + 8 * bytes]) {
        least = least.min(coincidences(early, sample, other));
        if least <= here {
            return 0.0;
        }
    }
    // Nearly full frames vary as little as nearly empty ones.
    (least - here) / (least.min(8.0 * early.len() as f64 - least) + 1.0).sqrt()
}

/// A pixel's own dip is gone two pixels on. That of a bold pattern in the picture is not.
fn is_sharp(sample: &[u8], span: usize, lag: usize, depth: f64) -> bool {
    dip(sample, span, lag + 2) < depth / 2.0
}

/// Whether frames of so many bits, or a whole number of shorter ones, are evident. A guess takes more to confirm.
pub fn repeats_at(bytes: &mut dyn Bytes, bits: usize, is_guess: bool) -> Result<bool> {
    const SPAN: usize = 1 << 18;
    let sample = bytes.take(sample_start(bytes, bits / 8 + SPAN), bits / 8 + SPAN)?;
    let depth = dip(&sample, SPAN, bits);
    Ok(depth > CERTAIN && (!is_guess || is_sharp(&sample, SPAN, bits, depth)))
}

/// The bytes in a frame.
pub fn frame_length(bytes: &mut dyn Bytes) -> Result<Option<usize>> {
    for Search { window, reach, span, is_hasty } in SEARCHES {
        let sample = bytes.take(sample_start(bytes, window + reach), span + reach)?;
        let searched = &sample[..sample.len().min(window + reach)];
        let is_evident =
            |&(lag, depth): &(usize, f64)| depth > CERTAIN && (!is_hasty || is_sharp(&sample, span, 8 * lag, depth));
        let mut dips = deepest_lags(searched, window).into_iter().map(|lag| (lag, dip(&sample, span, 8 * lag)));
        if let Some((lag, depth)) = dips.find(is_evident) {
            // Dark pixels stay quiet for several frames, so the dip repeats. A repeated frame could hide the first.
            let opening = bytes.take(0, span + lag)?;
            let is_frame = |&length: &usize| {
                [&sample, &opening].into_iter().any(|sample| dip(sample, span, 8 * length) >= depth / 2.0)
            };
            let mut shorter = (2..=lag / SHORTEST).rev().filter(|parts| lag % parts == 0).map(|parts| lag / parts);
            return Ok(Some(shorter.find(is_frame).unwrap_or(lag)));
        }
        if sample.len() <= window {
            break;
        }
    }
    Ok(None)
}

/// The few lags at which the sample's first `window` bytes correlate most negatively with it, the deepest first.
fn deepest_lags(sample: &[u8], window: usize) -> Vec<usize> {
    const FEW: usize = 8;
    let window = window.min(sample.len().next_power_of_two());
    let mut planner = RealFftPlanner::<f32>::new();
    let (forward, inverse) = (planner.plan_fft_forward(2 * window), planner.plan_fft_inverse(2 * window));
    let (mut signal, mut spectrum, mut opening) =
        (forward.make_input_vec(), forward.make_output_vec(), forward.make_output_vec());
    let transform = |bytes: &[u8], signal: &mut [f32], spectrum: &mut [_]| {
        signal.fill(0.0);
        vectorised!(_ => {
            for (value, byte) in signal.iter_mut().zip(bytes) {
                // Signs in pairs cancel a smooth scene and a mosaic, and leave each pixel's own timing.
                *value = f32::from((byte & 0x33).count_ones() as i8 - (byte & 0xcc).count_ones() as i8);
            }
        });
        forward.process(signal, spectrum).expect("the lengths are the plan's");
    };
    transform(&sample[..window.min(sample.len())], &mut signal, &mut opening);

    let mut deepest = [(0.0, 0); FEW];
    for first in (0..sample.len()).step_by(window) {
        transform(&sample[first..], &mut signal, &mut spectrum);
        spectrum.iter_mut().zip(&opening).for_each(|(bin, opening)| *bin *= opening.conj());
        inverse.process(&mut spectrum, &mut signal).expect("the correlation of real signals is real");
        for (&depth, lag) in signal[..window].iter().zip(first..) {
            if depth < deepest[FEW - 1].0 && lag >= SHORTEST {
                deepest[FEW - 1] = (depth, lag);
                deepest.sort_by(|a, b| a.0.total_cmp(&b.0));
            }
        }
    }
    deepest.map(|(_, lag)| lag).into()
}
