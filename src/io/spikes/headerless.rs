//! The layout of a plain stream, which has no header to state it.

use std::path::Path;

use super::Bytes;
use super::content::{COMMON_SIZES, Counts};
use super::period::{frame_length, repeats_at};
use crate::error::{bad_input, require};
use crate::{FrameLayout, Result, Size};

/// The one common size whose frames aren't whole bytes.
const SQUARE: Size = Size { width: 250, height: 250 };

/// How frames lie in a plain stream.
#[derive(Clone, Copy)]
pub struct Packing {
    pub layout: FrameLayout,
    /// From one frame to the next.
    pub frame_bits: u64,
}

impl Packing {
    /// Each frame starts a new byte.
    pub fn aligned(layout: FrameLayout) -> Self {
        Self { layout, frame_bits: 8 * layout.bytes() as u64 }
    }

    /// Frames share a byte, if they would and the content repeats at that length.
    fn tight(bytes: &mut dyn Bytes, layout: FrameLayout, is_guess: bool) -> Result<Option<Self>> {
        let bits = layout.row_bits as usize * layout.size.height as usize;
        let is_tight = !bits.is_multiple_of(8) && repeats_at(bytes, bits, is_guess)?;
        Ok(is_tight.then_some(Self { layout, frame_bits: bits as u64 }))
    }
}

/// Whether stored rows of so many bits can be rows of this width, padded to a word of up to 64 bits.
pub fn is_padded_row(row_bits: u32, width: u32) -> bool {
    (width..width + 64).contains(&row_bits)
}

/// A stated size doesn't say whether rows or frames are padded.
pub fn with_padding(path: &Path, bytes: &mut dyn Bytes, size: Size) -> Result<Packing> {
    match Packing::tight(bytes, FrameLayout::plain(size), false)? {
        Some(tight) => Ok(tight),
        None => with_row_padding(path, bytes, size).map(Packing::aligned),
    }
}

fn with_row_padding(path: &Path, bytes: &mut dyn Bytes, size: Size) -> Result<FrameLayout> {
    let plain = FrameLayout::plain(size);
    if bytes.len().is_some_and(|len| len < plain.bytes() as u64) || repeats_at(bytes, 8 * plain.bytes(), false)? {
        return Ok(plain);
    }
    let Some(frame_bytes) = frame_length(bytes)?.filter(|&length| length != plain.bytes()) else {
        return Ok(plain);
    };
    let row_bits = (8 * frame_bytes / size.height as usize) as u32;
    if frame_bytes % size.height as usize == 0 && is_padded_row(row_bits, size.width) {
        return Ok(FrameLayout { row_bits, ..plain });
    }
    log::warn!(
        "warning: {path:?} seems to have frames of {frame_bytes} bytes, and {size} takes {}; check its size",
        plain.bytes()
    );
    Ok(plain)
}

pub fn from_content(path: &Path, bytes: &mut dyn Bytes, opening: &[u8]) -> Result<Packing> {
    let only = |spike| {
        opening.iter().all(|&byte| byte == 0 || byte == spike) && opening.contains(&spike) && opening.contains(&0)
    };
    require!(
        !only(1) && !only(255),
        "{path:?} seems to hold a byte for each pixel, not a bit; save it as a (T, H, W) .npy"
    );
    if let Some(square) = Packing::tight(bytes, FrameLayout::plain(SQUARE), true)? {
        return Ok(square);
    }
    let (found, candidates) = match frame_length(bytes)? {
        Some(frame_bytes) => {
            let (counts, size) = Counts::sampled(bytes, frame_bytes)?;
            let mut candidates = counts.possible_sizes();
            candidates.sort_by_key(|size| (!COMMON_SIZES.contains(size), size.width.abs_diff(size.height)));
            candidates.truncate(4);
            // Two frames that share a byte would pass for one of twice the height.
            let is_a_pair = frame_bytes % 2 == 1 && repeats_at(bytes, 4 * frame_bytes, false)?;
            (size.filter(|_| !is_a_pair).zip(Some(counts)), candidates)
        }
        None => {
            // The whole file must then be whole frames, and the rows must line up at that very width.
            let fitting =
                |size: &Size| bytes.len().is_none_or(|len| len % FrameLayout::plain(*size).bytes() as u64 == 0);
            let (candidates, mut evident): (Vec<_>, Vec<_>) =
                (COMMON_SIZES.into_iter().filter(fitting).collect(), Vec::new());
            for &size in &candidates {
                let (counts, found) = Counts::sampled(bytes, FrameLayout::plain(size).bytes())?;
                let is_evident = found == Some(size) && !counts.repeats_within_rows(size);
                evident.extend(is_evident.then_some((size, counts)));
            }
            // Several small frames stacked can pass for a large one, but not the other way round.
            (evident.into_iter().min_by_key(|(size, _)| size.pixels()), candidates)
        }
    };
    let Some((size, counts)) = found else {
        let names: Vec<_> = candidates.iter().map(Size::to_string).collect();
        let guess = if names.is_empty() {
            "it may not be a spike stream".into()
        } else {
            format!("{} would fit", names.join(" or "))
        };
        return Err(bad_input!("the content of {path:?} doesn't show its size ({guess}); give it with --size WxH"));
    };
    let layout = FrameLayout::plain(size);
    let padded = size == Size { width: 416, height: 250 } && counts.is_padded_after(layout, 400);
    let layout = if padded { FrameLayout { size: Size { width: 400, ..size }, ..layout } } else { layout };
    Ok(Packing::tight(bytes, layout, false)?.unwrap_or(Packing::aligned(layout)))
}
