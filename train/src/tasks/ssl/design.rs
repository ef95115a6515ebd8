//! The network of Dong et al.: a masked encoder with a blind-spot branch for each colour, and a residual decoder.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use spikeglow::Cfa;
use spikeglow::nn::{Layer, Task};

use crate::design::{Design, Tie, convolution, linear};
use crate::tasks::channels;

/// Time taps that the second branch can't see at its centre.
const BLIND_FRAMES: u32 = 5;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Preset {
    /// The shipped size, which works on 2x2 cells
    Small,
    /// The paper's, which needs a GPU
    Paper,
}

/// A convolution over time and space.
#[derive(Clone, Copy, Debug)]
struct Kernel {
    frames: u32,
    frame_step: u32,
    side: u32,
    channels: u32,
}

impl FromStr for Kernel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: [_; 4] =
            text.split(',').collect::<Vec<_>>().try_into().map_err(|_| "give four numbers with commas between")?;
        let number = |part: &str, most| {
            part.parse()
                .ok()
                .filter(|number| (1..=most).contains(number))
                .ok_or(format!("{part} is not from 1 to {most}"))
        };
        Ok(Self {
            frames: number(parts[0], 41)?,
            frame_step: number(parts[1], 41)?,
            side: number(parts[2], 15)?,
            channels: channels(parts[3])?,
        })
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct Sizes {
    /// The sizes that the options below leave open
    #[arg(long, default_value = "small")]
    preset: Preset,
    /// Each branch's masked convolution. With an even side, the network works on 2x2 cells
    #[arg(long, value_name = "FRAMES,STEP,SIDE,CHANNELS")]
    first: Option<Kernel>,
    /// Each branch's second convolution
    #[arg(long, value_name = "FRAMES,STEP,SIDE,CHANNELS")]
    second: Option<Kernel>,
    /// The side of the convolution that fuses the branches
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=15))]
    fuse_side: Option<u32>,
    /// Channels of each colour's encoding
    #[arg(long, value_parser = channels)]
    encoding: Option<u32>,
    /// Channels in the decoder
    #[arg(long, value_parser = channels)]
    width: Option<u32>,
    /// Residual blocks in the decoder
    #[arg(long, value_parser = clap::value_parser!(u32).range(0..=32))]
    blocks: Option<u32>,
}

impl Kernel {
    fn layer(self, input: usize) -> Layer {
        Layer { frames: self.frames, frame_step: self.frame_step, ..convolution(input, self.side, self.channels) }
    }

    fn is_blind(self, [frame, y, x]: [u32; 3]) -> bool {
        let off_centre = |at: u32, length: u32| (2 * at + 1).abs_diff(length);
        off_centre(frame, self.frames) < BLIND_FRAMES && off_centre(y, self.side).max(off_centre(x, self.side)) <= 1
    }

    /// The taps of a kernel of this length and some side.
    fn taps(self, side: u32) -> impl Iterator<Item = [u32; 3]> {
        (0..self.frames * side * side).map(move |k| [k / (side * side), k / side % side, k % side])
    }

    /// Holds the blind spot at 0, for an input of so many channels.
    fn blinded(self, depth: u32) -> Tie {
        let rows =
            self.taps(self.side).flat_map(|tap| std::iter::repeat_n(!self.is_blind(tap), depth as usize)).chain([true]);
        let factors: Vec<f32> =
            rows.flat_map(|sees| std::iter::repeat_n(sees.into(), self.channels as usize)).collect();
        Tie {
            shape: [factors.len() / self.channels as usize, self.channels as usize],
            sources: (0..factors.len() as i32).collect(),
            factors,
        }
    }

    /// A convolution of the mosaic that sees only one colour's pixels, and divides by their count.
    ///
    /// Which taps those are depends on the site. So the layer steps by two pixels, and a kernel of odd side is laid out
    /// for each of the four sites, with the same parameters.
    fn masked(self, colour: Option<usize>, is_blind: bool) -> (Layer, Tie) {
        let (Self { side, channels, .. }, enlarge) = (self, self.side % 2 == 1);
        let layer = Layer { side: side.next_multiple_of(2), step: 2, enlarge, ..self.layer(0) };
        let sites: Vec<[u32; 2]> = (0..layer.depth() / channels).map(|site| [site / 2, site % 2]).collect();
        let sees = |y, x| colour.is_none_or(|colour| Cfa::Rggb.channel_at(x, y) == colour);
        let count =
            |&[top, left]: &[u32; 2]| (0..side * side).filter(|k| sees(top + k / side, left + k % side)).count() as f32;
        // A common factor keeps the output's size near the input's.
        let usual = side as f32 * (sites.iter().map(count).sum::<f32>() / sites.len() as f32).sqrt();
        let rows = self.frames * side * side;
        let mut entries = Vec::new();
        for [frame, y, x] in self.taps(layer.side) {
            entries.extend(sites.iter().map(|site| {
                let own = [frame, y.wrapping_sub(site[0]), x.wrapping_sub(site[1])];
                let is_used = own[1].max(own[2]) < side && sees(y, x) && !(is_blind && self.is_blind(own));
                if is_used { ((frame * side + own[1]) * side + own[2], usual / count(site)) } else { (0, 0.0) }
            }));
        }
        entries.extend(sites.iter().map(|_| (rows, 1.0)));
        let each = entries
            .into_iter()
            .flat_map(|(row, factor)| (0..channels).map(move |k| ((row * channels + k) as i32, factor)));
        let (sources, factors) = each.unzip();
        (layer, Tie { shape: [rows as usize + 1, channels as usize], sources, factors })
    }
}

impl Sizes {
    pub fn design(&self, is_colour: bool) -> Result<Design> {
        let kernel = |[frames, frame_step, side, channels]: [u32; 4]| Kernel { frames, frame_step, side, channels };
        // A grey cell has four pixels for its one encoder.
        let branch = if is_colour { 16 } else { 48 };
        let (first, second, [fuse_side, encoding, width, blocks]) = match self.preset {
            Preset::Small => (kernel([41, 1, 2, branch]), kernel([1, 1, 1, branch]), [1, branch, 32, 2]),
            // The paper pads the first convolution in time, and has 13 taps. These 11 span the same 13 frames.
            Preset::Paper => (kernel([3, 1, 7, 16]), kernel([11, 7, 3, 64]), [3, 32, 64, 4]),
        };
        let (first, second) = (self.first.unwrap_or(first), self.second.unwrap_or(second));
        let (fuse_side, encoding) = (self.fuse_side.unwrap_or(fuse_side), self.encoding.unwrap_or(encoding));
        let (width, blocks) = (self.width.unwrap_or(width), self.blocks.unwrap_or(blocks));
        ensure!(second.side % 2 == 1 && fuse_side % 2 == 1, "only the first convolution may have an even side");
        let task = Task::Ssl { colour: is_colour };
        let after = |frames: u32, kernel: Kernel| Some(frames.checked_sub(kernel.frames)? / kernel.frame_step + 1);
        let time_blocks = after(task.input()[0], first).and_then(|frames| after(frames, second));
        let frames = time_blocks.context("the second convolution is longer than the first one's output; shorten it")?;

        let mut design = Design::new(task);
        let colours = if is_colour { vec![Some(0), Some(1), Some(2)] } else { vec![None] };
        // The blind spot is in whichever convolution is longer in time.
        let first_is_longer = first.frames > second.frames;
        let encode = |colour| {
            let branches = [false, true].map(|is_blind| {
                let (layer, tie) = first.masked(colour, is_blind && first_is_longer);
                let masked = design.add_tied(layer, Some(tie));
                design.add_tied(
                    second.layer(masked),
                    (is_blind && !first_is_longer).then(|| second.blinded(first.channels)),
                )
            });
            let fused = design.join(&branches, convolution(0, fuse_side, second.channels));
            design.add(Layer { frames, ..convolution(fused, 3, encoding) })
        };
        let encodings: Vec<_> = colours.into_iter().map(encode).collect();
        let joined = design.join(&encodings, convolution(0, 3, width));
        let last = (0..blocks).fold(joined, |input, _| {
            let inner = design.chain(input, 1, width);
            design.add(linear(Layer { skip: Some(input), ..convolution(inner, 3, width) }))
        });
        let last = design.add(linear(Layer { skip: Some(joined), ..convolution(last, fuse_side, width) }));
        design.add(linear(convolution(last, 3, 16)));
        design.architecture.plan([1, 1]).context("these sizes make no network")?;
        Ok(design)
    }
}
