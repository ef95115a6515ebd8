//! A sensor's size and colour pattern, and how its frames are stored.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{bad_input, require};
use crate::kernels::vectorised;
use crate::{Error, Result, bits};

/// The size of an image, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Size {
    pub(crate) width: u32,
    pub(crate) height: u32,
}

impl Size {
    /// The most pixels along a side.
    pub const MAX_SIDE: u32 = 8192;

    /// Refuses a side of 0, or one over [`Size::MAX_SIDE`].
    pub fn new(width: u64, height: u64) -> Result<Self> {
        let possible = |side| (1..=Self::MAX_SIDE.into()).contains(&side);
        require!(
            possible(width) && possible(height),
            "{width}x{height} is not a possible size; each side takes 1 to {}",
            Self::MAX_SIDE
        );
        Ok(Self { width: width as u32, height: height as u32 })
    }

    /// A picture's size.
    pub fn of(picture: &impl image::GenericImageView) -> Result<Self> {
        Self::new(picture.width().into(), picture.height().into())
    }

    /// Pixels in a row.
    pub fn width(self) -> u32 {
        self.width
    }

    /// Rows.
    pub fn height(self) -> u32 {
        self.height
    }

    /// Width times height.
    pub fn pixels(self) -> usize {
        self.width as usize * self.height as usize
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let sides =
            text.split_once(['x', 'X', '×']).and_then(|(w, h)| w.trim().parse().ok().zip(h.trim().parse().ok()));
        let (width, height) = sides.ok_or_else(|| bad_input!("write a size as WIDTHxHEIGHT, such as 400x250"))?;
        Self::new(width, height)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// The colour filter array, named by the top-left 2x2 pixels of the upright image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Cfa {
    /// A grey sensor
    #[default]
    None,
    Rggb,
    Bggr,
    Grbg,
    Gbrg,
}

impl Cfa {
    /// Channels in an image: 1 or 3.
    pub fn channels(self) -> u32 {
        if self == Self::None { 1 } else { 3 }
    }

    /// The red pixel's place in a 2x2 block, in reading order.
    pub(crate) fn red_site(self) -> u32 {
        match self {
            Self::None | Self::Rggb => 0,
            Self::Grbg => 1,
            Self::Gbrg => 2,
            Self::Bggr => 3,
        }
    }

    /// The channel that a pixel sees.
    pub fn channel_at(self, x: u32, y: u32) -> usize {
        ((x % 2 + y % 2 * 2) ^ self.red_site()).count_ones().min(self.channels() - 1) as usize
    }
}

/// How stored rows become upright.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Orientation {
    /// The bottom row is stored first
    Flip,
    /// The top row is stored first
    None,
    /// The bottom row is stored first, and from the right
    #[value(name = "rotate-180")]
    #[serde(rename = "rotate-180")]
    Rotate180,
}

/// A stored frame: one bit a pixel, lowest bit first, row after row, padded to a whole byte at its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct FrameLayout {
    /// The image's size.
    pub size: Size,
    /// Bits from one row to the next: the width, or more where rows are padded.
    pub row_bits: u32,
    /// How its rows become upright.
    pub orientation: Orientation,
}

impl FrameLayout {
    /// A plain `.dat` frame: no padding, and the bottom row first.
    pub fn plain(size: Size) -> Self {
        Self { size, row_bits: size.width, orientation: Orientation::Flip }
    }

    /// Bytes in a frame.
    pub fn bytes(&self) -> usize {
        (self.row_bits as usize * self.size.height as usize).div_ceil(8)
    }

    /// Which bit of a frame holds a pixel of the upright image.
    pub fn bit(&self, x: u32, y: u32) -> usize {
        let row = if self.orientation == Orientation::None { y } else { self.size.height - 1 - y };
        let column = if self.orientation == Orientation::Rotate180 { self.size.width - 1 - x } else { x };
        row as usize * self.row_bits as usize + column as usize
    }

    /// Spreads a stored frame over the pixels of the upright image, as 0 and 1.
    pub fn unpack(&self, frame: &[u8], pixels: &mut [u8]) {
        self.unpack_part(frame, [0, 0], self.size, pixels);
    }

    /// As [`FrameLayout::unpack`], for the part of the image that has this top-left corner and size.
    pub(crate) fn unpack_part(&self, frame: &[u8], [left, top]: [u32; 2], size: Size, pixels: &mut [u8]) {
        let is_mirrored = self.orientation == Orientation::Rotate180;
        let stored_first = if is_mirrored { left + size.width - 1 } else { left };
        vectorised!(simd => {
            for (y, row) in (top..top + size.height).zip(pixels.chunks_exact_mut(size.width as usize)) {
                bits::unpack(simd, frame, self.bit(stored_first, y), row);
                if is_mirrored {
                    row.reverse();
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_spells_its_name() {
        for (cfa, name) in [(Cfa::Rggb, "rggb"), (Cfa::Bggr, "bggr"), (Cfa::Grbg, "grbg"), (Cfa::Gbrg, "gbrg")] {
            let spelt: String = (0..4).map(|site| ['r', 'g', 'b'][cfa.channel_at(site % 2, site / 2)]).collect();
            assert_eq!(spelt, name);
        }
    }
}
