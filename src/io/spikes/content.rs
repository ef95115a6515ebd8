//! What a stream's own bits show of its layout.
//!
//! A pixel that has just fired has lost its charge, so its bits in neighbouring frames coincide less than any others
//! do. That gives the frame length. Neighbouring rows then look alike at just one width.

use realfft::RealFftPlanner;

use crate::io::bytes::{Bytes, REMEMBERED};
use crate::kernels::vectorised;
use crate::{FrameLayout, Result, Size};

/// Sizes that cameras and data sets use. They are tried when pixels show no memory of their last spike.
pub const COMMON_SIZES: [(u32, u32); 6] = [(400, 250), (416, 250), (1000, 1000), (250, 250), (800, 500), (1280, 720)];
/// The shortest frame, in bytes, and the shortest side, that are looked for.
const SHORTEST: usize = 32;
/// Standard deviations at which chance is ruled out.
const CERTAIN: f64 = 7.0;

/// Up to `most` bytes from two fifths of the way in, where a simulated sensor's pixels no longer fire in step.
fn sample(bytes: &mut dyn Bytes, most: usize, alignment: usize) -> Result<Vec<u8>> {
    let start = bytes.len().unwrap_or(0).saturating_sub(most as u64) / 5 * 2;
    bytes.take(start - start % alignment as u64, most)
}

fn coincidences(early: &[u8], late: &[u8]) -> f64 {
    let words = early.as_chunks().0.iter().zip(late.as_chunks().0);
    let both = |(a, b): (&[u8; 8], &[u8; 8])| u64::from((u64::from_ne_bytes(*a) & u64::from_ne_bytes(*b)).count_ones());
    vectorised!(_ => words.map(both).sum::<u64>()) as f64
}

/// How many standard deviations fewer spikes of `early` coincide with `late` at this lag than at any of its neighbours.
fn dip_between(early: &[u8], late: &[u8], lag: usize) -> f64 {
    const NEAR: usize = 6;
    let Some(span) = late.len().checked_sub(lag + NEAR).filter(|_| lag >= SHORTEST) else { return 0.0 };
    let at = |lag: usize| coincidences(&early[..span], &late[lag..]);
    let least = (lag - NEAR..=lag + NEAR).filter(|&other| other != lag).map(at).fold(f64::INFINITY, f64::min);
    // Nearly full frames vary as little as nearly empty ones.
    (least - at(lag)) / (least.min(8.0 * span as f64 - least) + 1.0).sqrt()
}

fn dip(sample: &[u8], lag: usize) -> f64 {
    dip_between(sample, sample, lag)
}

/// Whether frames of so many bits, or a whole number of shorter ones, are evident.
pub fn repeats_at(bytes: &mut dyn Bytes, bits: usize) -> Result<bool> {
    let early = sample(bytes, bits / 8 + (1 << 18), 1)?;
    let late: Vec<u8> = shifted(&early, bits % 8).collect();
    Ok(dip_between(&early, &late, bits / 8) > CERTAIN)
}

/// The bytes that start so many bits into each of these.
pub fn shifted(bytes: &[u8], bits: usize) -> impl Iterator<Item = u8> {
    bytes.array_windows().map(move |pair| (u16::from_le_bytes(*pair) >> bits) as u8)
}

/// The bytes in a frame. Short samples come first, as they settle most recordings.
pub fn frame_length(bytes: &mut dyn Bytes) -> Result<Option<usize>> {
    for most in [1 << 18, 1 << 20, 1 << 22] {
        let sample = sample(bytes, most, 1)?;
        if let Some((lag, depth)) =
            deepest_lags(&sample).into_iter().map(|lag| (lag, dip(&sample, lag))).find(|(_, depth)| *depth > CERTAIN)
        {
            // Dark pixels stay quiet for several frames, so the dip repeats. A repeated frame could hide the first.
            let opening = bytes.take(0, most)?;
            let is_frame = |&shorter: &usize| {
                lag % shorter == 0 && dip(&sample, shorter).max(dip(&opening, shorter)) >= depth / 2.0
            };
            return Ok((SHORTEST..=lag).find(is_frame));
        }
        if sample.len() < most {
            break;
        }
    }
    Ok(None)
}

/// The few lags at which the autocorrelation is most negative.
fn deepest_lags(sample: &[u8]) -> Vec<usize> {
    let len = (2 * sample.len()).next_power_of_two().max(4 * SHORTEST);
    let mut planner = RealFftPlanner::<f32>::new();
    let (forward, inverse) = (planner.plan_fft_forward(len), planner.plan_fft_inverse(len));
    // Signs in pairs cancel a smooth scene and a mosaic, and leave each pixel's own timing.
    let timing = |byte: &u8| (byte & 0x33).count_ones() as f32 - (byte & 0xcc).count_ones() as f32;
    let mut signal: Vec<f32> = sample.iter().map(timing).collect();
    signal.resize(len, 0.0);
    let mut spectrum = forward.make_output_vec();
    forward.process(&mut signal, &mut spectrum).expect("the lengths are the plan's");
    spectrum.iter_mut().for_each(|bin| *bin = bin.norm_sqr().into());
    inverse.process(&mut spectrum, &mut signal).expect("a power spectrum is real");
    let mut lags: Vec<usize> = (SHORTEST..sample.len()).collect();
    let few = lags.len().min(8);
    if few < lags.len() {
        lags.select_nth_unstable_by(few, |a, b| signal[*a].total_cmp(&signal[*b]));
    }
    lags.truncate(few);
    lags.sort_by(|a, b| signal[*a].total_cmp(&signal[*b]));
    lags
}

/// How often each stored bit is set in some frames.
pub struct Counts(Vec<u8>);

impl Counts {
    /// Enough frames to see a dark scene, and few enough to be quick for a large one.
    pub fn frames_wanted(frame_bytes: usize) -> usize {
        ((2 << 20) / frame_bytes).clamp(8, 96)
    }

    pub fn of(frames: &[u8], frame_bytes: usize) -> Self {
        // One plane for each bit of a byte, so that whole vectors add up at once.
        let mut planes = vec![0u8; 8 * frame_bytes];
        for frame in frames.chunks_exact(frame_bytes).take(255) {
            for (bit, plane) in (0..8).zip(planes.chunks_exact_mut(frame_bytes)) {
                let add = |(count, byte): (&mut u8, &u8)| *count += u8::from(byte & 1 << bit != 0);
                vectorised!(_ => plane.iter_mut().zip(frame).for_each(add));
            }
        }
        let of_byte = |byte: usize| std::array::from_fn(|bit| planes[bit * frame_bytes + byte]);
        Self((0..frame_bytes).map(of_byte).collect::<Vec<[u8; 8]>>().into_flattened())
    }

    /// From a few frames, or from many if a few don't show the size.
    pub fn sampled(bytes: &mut dyn Bytes, frame_bytes: usize) -> Result<(Self, Option<Size>)> {
        let mut count = |frames: usize| {
            let counts = Self::of(&sample(bytes, frames * frame_bytes, frame_bytes)?, frame_bytes);
            let size = counts.size();
            Ok((counts, size))
        };
        let few = count(Self::frames_wanted(frame_bytes))?;
        if few.1.is_some() { Ok(few) } else { count((REMEMBERED / 2 / frame_bytes).min(255)) }
    }

    /// Every size whose frames have this length.
    pub fn possible_sizes(&self) -> Vec<Size> {
        let (bits, least) = (self.0.len() as u64, SHORTEST as u64 / 2);
        // What is left over pads the last byte, and never fires.
        let padding = self.0.iter().rev().take(7).take_while(|&&count| count == 0).count() as u64;
        let fitting = (least..=Size::MAX_SIDE.into()).filter(|width| bits % width <= padding && bits / width >= least);
        fitting.filter_map(|width| Size::new(width, bits / width).ok()).collect()
    }

    /// The size at which edges continue from row to row.
    fn size(&self) -> Option<Size> {
        // Four pixels less the next four: blind to a mosaic's colours.
        let slope = |pixels: &[u8; 8]| (0..4).map(|k| i16::from(pixels[k]) - i16::from(pixels[k + 4])).sum::<i16>();
        let slopes: Vec<i16> = self.0.array_windows().map(slope).collect();
        let likeness = |lag: usize| {
            // Every eighth shares no pixels with the last.
            let pairs = slopes.iter().zip(slopes.get(lag..).unwrap_or_default()).step_by(8);
            let (sum, squares) = pairs
                .map(|(a, b)| f64::from(*a) * f64::from(*b))
                .fold((0.0, 1.0), |(sum, squares), x| (sum + x, squares + x * x));
            (sum, sum / squares.sqrt())
        };
        let shapely = self
            .possible_sizes()
            .into_iter()
            .filter(|size| size.width.max(size.height) <= 16 * size.width.min(size.height));
        let mut evident: Vec<_> = shapely.map(|size| (size, likeness(size.width as usize))).collect();
        // Rows further apart can be the most alike: in a mosaic, or along upright edges.
        let most = evident.iter().map(|(_, (sum, _))| *sum).fold(0.0, f64::max);
        evident.retain(|&(_, (sum, certainty))| sum > 0.45 * most && certainty > CERTAIN / 1.5);
        // A chessboard also repeats within a row, so a common size wins.
        let common = evident.iter().find(|(size, _)| COMMON_SIZES.contains(&(size.width, size.height)));
        if let Some(&(size, _)) = common {
            return Some(size);
        }
        // Slanted edges line up at a slightly wrong width too.
        let narrowest = evident.first()?.0.width;
        evident.retain(|(size, _)| 2 * size.width < 3 * narrowest);
        evident.sort_by(|(_, (a, _)), (_, (b, _))| b.total_cmp(a));
        let (size, (best, _)) = evident[0];
        evident.get(1).is_none_or(|(_, (second, _))| *second < 0.7 * best).then_some(size)
    }

    fn mean(&self, layout: FrameLayout, columns: std::ops::Range<usize>) -> f64 {
        let rows = self.0.chunks_exact(layout.row_bits as usize);
        rows.flat_map(|row| &row[columns.clone()]).map(|&count| f64::from(count)).sum::<f64>() / columns.len() as f64
    }

    /// Whether the columns from `width` on are padding: unlike the picture beside them.
    pub fn is_padded_after(&self, layout: FrameLayout, width: usize) -> bool {
        let (picture, extra) =
            (self.mean(layout, width - 16..width), self.mean(layout, width..layout.row_bits as usize));
        !(0.7 * picture..=1.4 * picture).contains(&extra)
    }

    /// Whether the four sites of a 2x2 block plainly differ, and in a way that stripes don't explain.
    pub fn is_mosaic(&self, layout: FrameLayout) -> bool {
        const SIDE: usize = 16;
        /// The share of the level by which they must differ. Grey sensors' odd and even rows differ by less.
        const PLAIN: f64 = 0.02;
        // A block's level, and its contrast between columns, between rows, and as a chessboard.
        let block = |left: usize, top: usize| {
            let mut sites = [[0u32; 2]; 2];
            for y in top..top + SIDE / 2 {
                for pair in self.0[y * layout.row_bits as usize + left..][..SIDE].as_chunks::<2>().0 {
                    sites[y % 2] = [0, 1].map(|x| sites[y % 2][x] + u32::from(pair[x]));
                }
            }
            let [[a, b], [c, d]] = sites.map(|row| row.map(f64::from));
            [a + b + c + d, a - b + c - d, a + b - c - d, a - b - c + d]
        };
        let (mut sums, mut squares) = ([0.0; 4], [0.0; 4]);
        for top in (0..layout.size.height as usize / SIDE).map(|k| k * SIDE) {
            for left in (0..layout.size.width as usize / SIDE).map(|k| k * SIDE) {
                // Two halves share their colour, but not their noise.
                let (upper, lower) = (block(left, top), block(left, top + SIDE / 2));
                for k in 0..4 {
                    sums[k] += upper[k] * lower[k];
                    squares[k] += (upper[k] * lower[k]).powi(2);
                }
            }
        }
        let plain = |k: usize| sums[k] > PLAIN * PLAIN * sums[0] && sums[k] > 3.0 * squares[k].sqrt();
        (plain(1) && plain(2)) || plain(3)
    }
}

/// Whether pixels along a row avoid firing together, as only one pixel's frames do.
pub fn time_runs_along_rows(frames: &[u8], frame_bytes: usize) -> bool {
    let count = |gap: u32| {
        let pairs = |word: u64| u64::from((word & word >> gap & 0x0f0f_0f0f_0f0f_0f0f).count_ones());
        vectorised!(_ => frames.as_chunks().0.iter().map(|word| pairs(u64::from_le_bytes(*word))).sum::<u64>()) as f64
    };
    let (beside, across_frames) = (count(1), coincidences(frames, frames.get(frame_bytes..).unwrap_or_default()) / 2.0);
    // An odd gap meets the same colours of a mosaic.
    let further = count(3);
    beside < 0.97 * further.min(across_frames) && further - beside > CERTAIN * further.sqrt()
}
