//! What a sample of frames shows of their layout. Neighbouring rows look alike at just one width.

use super::period::{CERTAIN, sample_start};
use crate::io::bytes::{Bytes, REMEMBERED};
use crate::kernels::vectorised;
use crate::{FrameLayout, Result, Size, bits};

/// Sizes that cameras and data sets use. They are tried when pixels show no memory of their last spike.
pub const COMMON_SIZES: [Size; 6] = [
    Size { width: 400, height: 250 },
    Size { width: 416, height: 250 },
    Size { width: 1000, height: 1000 },
    Size { width: 250, height: 250 },
    Size { width: 800, height: 500 },
    Size { width: 1280, height: 720 },
];
/// The shortest side that is looked for.
const SHORTEST: u64 = 16;
/// The share of the best width's likeness at which another is in the running.
const RIVAL: f64 = 0.45;

/// How alike the slopes are that lie some pixels apart.
struct Likeness {
    /// Of their products.
    sum: f64,
    is_certain: bool,
}

/// How often each stored bit is set in some frames.
pub struct Counts(Vec<u8>);

impl Counts {
    /// Enough frames to see a dark scene, and few enough to be quick for a large one.
    pub fn frames_wanted(frame_bytes: usize) -> usize {
        ((2 << 20) / frame_bytes).clamp(8, 96)
    }

    pub fn of(frames: &[u8], frame_bytes: usize) -> Self {
        Self(bits::counts(frames, frame_bytes))
    }

    /// From a few frames, or from many if a few don't show the size.
    pub fn sampled(bytes: &mut dyn Bytes, frame_bytes: usize) -> Result<(Self, Option<Size>)> {
        let mut count = |frames: usize| {
            let start = sample_start(bytes, frames * frame_bytes) / frame_bytes as u64 * frame_bytes as u64;
            let counts = Self::of(&bytes.take(start, frames * frame_bytes)?, frame_bytes);
            let size = counts.size().and_then(|size| counts.undoubled(size));
            Ok((counts, size))
        };
        let few = count(Self::frames_wanted(frame_bytes))?;
        if few.1.is_some() { Ok(few) } else { count((REMEMBERED / 2 / frame_bytes).min(255)) }
    }

    /// Every size whose frames have this length.
    pub fn possible_sizes(&self) -> Vec<Size> {
        let bits = self.0.len() as u64;
        // What is left over pads the last byte, and never fires.
        let padding = self.0.iter().rev().take(7).take_while(|&&count| count == 0).count() as u64;
        let fitting = (SHORTEST..=(bits / SHORTEST).min(Size::MAX_SIDE.into())).filter(|width| bits % width <= padding);
        fitting.filter_map(|width| Size::new(width, bits / width).ok()).collect()
    }

    fn likeness(&self, lag: usize) -> Likeness {
        /// Four pixels less the next four: blind to a mosaic's colours.
        #[inline(always)]
        fn slope(pixels: &[u8; 8]) -> i64 {
            const EVEN: u64 = 0x00ff_00ff_00ff_00ff;
            let word = u64::from_le_bytes(*pixels);
            let pairs = (word & EVEN) + (word >> 8 & EVEN);
            let fours = pairs + (pairs >> 16);
            (fours & 0xffff) as i64 - (fours >> 32 & 0xffff) as i64
        }
        let (here, there) = (self.0.as_chunks().0, self.0.get(lag..).unwrap_or_default().as_chunks().0);
        vectorised!(_ => {
            let (mut sum, mut squares) = (0, 1);
            for (here, there) in here.iter().zip(there) {
                let product = slope(here) * slope(there);
                (sum, squares) = (sum + product, squares + (product * product) as u64);
            }
            Likeness { sum: sum as f64, is_certain: sum as f64 > CERTAIN / 1.5 * (squares as f64).sqrt() }
        })
    }

    /// The size at which edges continue from row to row.
    fn size(&self) -> Option<Size> {
        let shapely = self
            .possible_sizes()
            .into_iter()
            .filter(|size| size.width.max(size.height) <= 16 * size.width.min(size.height));
        let mut rivals: Vec<_> = shapely.map(|size| (size, self.likeness(size.width as usize))).collect();
        // Rows further apart can be the most alike: in a mosaic, or along upright edges.
        let (likest, most) =
            rivals.iter().map(|(size, own)| (size.width, own.sum)).max_by(|a, b| a.1.total_cmp(&b.1))?;
        rivals.retain(|(_, likeness)| likeness.sum > RIVAL * most);
        // A chessboard also repeats within a row, so a common size wins.
        if let Some((size, likeness)) = rivals.iter().find(|(size, _)| COMMON_SIZES.contains(size)) {
            return likeness.is_certain.then_some(*size);
        }
        // A scene that repeats along its rows is also alike at that distance, which is no whole number of rows.
        let narrowest = rivals.iter().map(|(size, _)| size.width).find(|&width| is_whole_rows(likest, width))?;
        rivals.retain(|(size, _)| size.width >= narrowest);
        let others: Vec<_> = rivals.iter().filter(|(_, own)| own.is_certain).map(|(size, _)| size.width).collect();
        // Slanted edges line up at a slightly wrong width too.
        rivals.retain(|(size, _)| 2 * size.width < 3 * narrowest);
        rivals.sort_by(|(_, a), (_, b)| b.sum.total_cmp(&a.sum));
        let (size, best) = &rivals[0];
        let is_alone = rivals.get(1).is_none_or(|(_, second)| second.sum < 0.7 * best.sum)
            && others.iter().all(|&other| is_whole_rows(other, size.width));
        (best.is_certain && is_alone).then_some(*size)
    }

    /// Neighbouring rows of a strongly coloured mosaic are unlike, so it can pass for stripes at twice its width.
    fn undoubled(&self, size: Size) -> Option<Size> {
        let half = Size::new((size.width / 2).into(), (2 * size.height).into()).ok();
        let is_possible = |half: &Size| {
            half.pixels() == size.pixels()
                && self.contrasts(FrameLayout::plain(size)) == [true, false, false]
                && self.is_mosaic(FrameLayout::plain(*half))
        };
        match half.filter(is_possible) {
            Some(half) if self.likeness(half.width as usize).is_certain => Some(half),
            Some(_) => COMMON_SIZES.contains(&size).then_some(size),
            None => Some(size),
        }
    }

    /// Whether each row could be several rows of a narrower picture.
    pub fn repeats_within_rows(&self, size: Size) -> bool {
        let (width, own) = (size.width as usize, self.likeness(size.width as usize).sum);
        (2..=4).any(|rows| width % rows == 0 && self.likeness(width / rows).sum > RIVAL * own)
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
        matches!(self.contrasts(layout), [true, true, _] | [_, _, true])
    }

    /// Whether odd and even columns plainly differ, whether rows do, and whether a chessboard's squares do.
    fn contrasts(&self, layout: FrameLayout) -> [bool; 3] {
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
        [1, 2, 3].map(|k| sums[k] > PLAIN * PLAIN * sums[0] && sums[k] > 3.0 * squares[k].sqrt())
    }
}

/// Whether a distance is some rows of this width, give or take an edge's slant.
fn is_whole_rows(distance: u32, width: u32) -> bool {
    const SLANT: u32 = 8;
    let rows = ((distance + width / 2) / width).max(1);
    distance.abs_diff(rows * width) <= SLANT * rows
}

/// Whether pixels along a row avoid firing together, as only one pixel's frames do.
pub fn time_runs_along_rows(frames: &[u8], frame_bytes: usize) -> bool {
    let count = |gap: u32| {
        let pairs = |word: u64| u64::from((word & word >> gap & 0x0f0f_0f0f_0f0f_0f0f).count_ones());
        vectorised!(_ => frames.as_chunks().0.iter().map(|word| pairs(u64::from_le_bytes(*word))).sum::<u64>()) as f64
    };
    let (beside, across_frames) = (count(1), bits::coincidences(frames, frames, 8 * frame_bytes) / 2.0);
    // An odd gap meets the same colours of a mosaic.
    let further = count(3);
    beside < 0.97 * further.min(across_frames) && further - beside > CERTAIN * further.sqrt()
}
