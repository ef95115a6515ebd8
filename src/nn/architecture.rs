//! A network's layers, and the shapes that they make of a tile.

use serde::{Deserialize, Serialize};

use super::Task;
use crate::Result;
use crate::error::{bad_input, require};

const MOST_LAYERS: usize = 256;
const MOST_CHANNELS: u32 = 1024;
const LARGEST_KERNEL: u32 = 16;
/// The side of the smallest tile that gives any output, and the pixels between places of the coarsest tensor.
const LARGEST_REACH: u32 = 256;
const COARSEST: u32 = 16;

/// A convolution with no padding, then its bias, skip and activation.
///
/// Tensor 0 is the network's input, and tensor n + 1 the output of layer n.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    /// The tensor that it reads.
    pub input: usize,
    /// A tensor whose middle is added before the activation.
    pub skip: Option<usize>,
    /// The kernel's length in frames.
    pub frames: u32,
    /// Its step in frames.
    pub frame_step: u32,
    /// The kernel's side.
    pub side: u32,
    /// Its step along rows and columns: 1 or 2.
    pub step: u32,
    /// The channels of its output, a multiple of 16.
    pub channels: u32,
    /// Whether each place of the convolution gives 2x2 places of the output, from four times the channels.
    pub enlarge: bool,
    /// The activation's slope below 0, from 0 to 1. With 1 there is none.
    pub slope: f32,
}

impl Layer {
    /// The channels of the convolution itself.
    pub fn depth(&self) -> u32 {
        self.channels * if self.enlarge { 4 } else { 1 }
    }

    /// The convolution's output, before any enlarging. Nothing if the kernel doesn't fit the input evenly.
    pub fn convolved(&self, input: Shape) -> Option<Shape> {
        let along = |length: u32, kernel, step: u32| {
            length.checked_sub(kernel).filter(|rest| rest.is_multiple_of(step)).map(|rest| rest / step + 1)
        };
        let [height, width] = [input.height, input.width].map(|length| along(length, self.side, self.step));
        // The paper's `ssl` leaves no frame over, but other settings may.
        let frames = input.frames.checked_sub(self.frames)? / self.frame_step + 1;
        Some(Shape { frames, height: height?, width: width?, channels: self.depth() })
    }
}

/// A tensor's lengths, from the slowest axis to the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Shape {
    pub frames: u32,
    pub height: u32,
    pub width: u32,
    pub channels: u32,
}

impl Shape {
    /// How many numbers it holds.
    pub fn elements(self) -> usize {
        self.lengths().iter().map(|&length| length as usize).product()
    }

    pub(crate) fn lengths(self) -> [u32; 4] {
        [self.frames, self.height, self.width, self.channels]
    }
}

/// A network, apart from its weights.
///
/// The last tensor is the output. Where it has half the input's resolution, each place holds 2x2 pixels, row after row
/// and with their channels together. Channels beyond those are unused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Architecture {
    /// What it is for.
    pub task: Task,
    /// In the order in which they run.
    pub layers: Vec<Layer>,
}

/// How a network covers a tile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// Every tensor's shape.
    pub shapes: Vec<Shape>,
    /// The width and height of the output, in pixels.
    pub covered: [u32; 2],
    /// Pixels of the input on each side of those.
    pub margin: u32,
    /// The pixels a side of a place of the output: 1 or 2.
    pub cell: u32,
    /// Tiles agree where they overlap if they start a multiple of this apart.
    pub period: u32,
}

impl Architecture {
    /// Each tensor's pixels from place to place.
    fn pitches(&self) -> Result<Vec<u32>> {
        require!((1..=MOST_LAYERS).contains(&self.layers.len()), "a network takes 1 to {MOST_LAYERS} layers");
        let mut pitches = vec![1];
        for (index, layer) in self.layers.iter().enumerate() {
            let is_possible = layer.input <= index
                && layer.skip.is_none_or(|skip| skip <= index)
                && (1..=LARGEST_KERNEL).contains(&layer.side)
                && (1..=2).contains(&layer.step)
                && layer.frames.min(layer.frame_step) > 0
                && (1..=MOST_CHANNELS).contains(&layer.channels)
                && layer.channels.is_multiple_of(16)
                && (0.0..=1.0).contains(&layer.slope);
            require!(is_possible, "layer {index} is impossible: {layer:?}");
            let pitch = (pitches[layer.input] * layer.step) >> u32::from(layer.enlarge);
            let fits = (1..=COARSEST).contains(&pitch) && layer.skip.is_none_or(|skip| pitches[skip] == pitch);
            require!(fits, "layer {index} has an impossible resolution");
            pitches.push(pitch);
        }
        Ok(pitches)
    }

    fn shapes(&self, width: u32, height: u32) -> Option<Vec<Shape>> {
        let [frames, channels] = self.task.input();
        let mut shapes = vec![Shape { frames, height, width, channels }];
        for layer in &self.layers {
            let (own, side) = (layer.convolved(shapes[layer.input])?, 1 + u32::from(layer.enlarge));
            let own = Shape { height: side * own.height, width: side * own.width, channels: layer.channels, ..own };
            let surrounds = |other: Shape| {
                let is_about = |outer: u32, inner| outer.checked_sub(inner).is_some_and(|rest| rest.is_multiple_of(2));
                (other.frames, other.channels) == (own.frames, own.channels)
                    && is_about(other.height, own.height)
                    && is_about(other.width, own.width)
            };
            layer.skip.is_none_or(|skip| surrounds(shapes[skip])).then(|| shapes.push(own))?;
        }
        Some(shapes)
    }

    /// The smallest tile whose output covers this width and height. Fails if the layers don't fit together.
    pub fn plan(&self, wanted: [u32; 2]) -> Result<Plan> {
        let pitches = self.pitches()?;
        // A mosaic repeats every second pixel.
        let period = self.layers.iter().map(|layer| pitches[layer.input] * layer.step).fold(2, u32::max);
        let misfit = || bad_input!("its layers don't fit together, or reach over {LARGEST_REACH} pixels");
        let (least, shapes) =
            (1..=LARGEST_REACH).find_map(|side| Some((side, self.shapes(side, side)?))).ok_or_else(misfit)?;
        let (cell, last) = (pitches[self.layers.len()], shapes[self.layers.len()]);
        let margins = least.checked_sub(cell * last.width).filter(|margins| margins.is_multiple_of(2));
        let is_whole = cell <= 2 && last.frames == 1 && last.channels >= cell * cell * self.task.channels();
        let margin = margins.filter(|_| is_whole).ok_or_else(|| bad_input!("its last layer gives no image"))? / 2;
        let sides = wanted.map(|side| least + (side + 2 * margin).saturating_sub(least).next_multiple_of(period));
        let shapes = self.shapes(sides[0], sides[1]).ok_or_else(misfit)?;
        Ok(Plan { shapes, covered: sides.map(|side| side - 2 * margin), margin, cell, period })
    }

    /// The rows and columns of each layer's matrix: a row for each input of its kernel, in the order of a tensor's
    /// axes, then one of biases, and a column for each channel of its convolution.
    pub fn matrices(&self) -> Result<Vec<[usize; 2]>> {
        let shapes = self.plan([1, 1])?.shapes;
        let terms = |layer: &Layer| layer.frames * layer.side * layer.side * shapes[layer.input].channels;
        Ok(self.layers.iter().map(|layer| [terms(layer) as usize + 1, layer.depth() as usize]).collect())
    }

    /// Floating-point operations for each pixel of a large image.
    pub fn cost(&self) -> Result<f64> {
        let (pitches, shapes) = (self.pitches()?, self.plan([1, 1])?.shapes);
        let each = self.layers.iter().zip(self.matrices()?).zip(&shapes[1..]).map(|((layer, [rows, columns]), own)| {
            2.0 * (rows * columns) as f64 * f64::from(own.frames) / f64::from(pitches[layer.input] * layer.step).powi(2)
        });
        Ok(each.sum())
    }
}
