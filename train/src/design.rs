//! An architecture, with what only training needs to know of it.

use anyhow::Result;
use rand::RngExt;
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;
use spikeglow::nn::{Architecture, Layer, Task};

/// The slope of every leaky ReLU.
const LEAK: f32 = 0.1;

/// Makes a layer's matrix of fewer parameters: each weight is one of them, times a factor that may be 0.
#[derive(Clone, Debug)]
pub struct Tie {
    /// The parameters' rows and columns.
    pub shape: [usize; 2],
    pub sources: Vec<i32>,
    pub factors: Vec<f32>,
}

#[derive(Clone, Debug)]
pub struct Design {
    pub architecture: Architecture,
    /// For each layer.
    pub ties: Vec<Option<Tie>>,
}

/// A convolution of one frame, with a leaky ReLU.
pub fn convolution(input: usize, side: u32, channels: u32) -> Layer {
    Layer { input, skip: None, frames: 1, frame_step: 1, side, step: 1, channels, enlarge: false, slope: LEAK }
}

pub fn linear(layer: Layer) -> Layer {
    Layer { slope: 1.0, ..layer }
}

impl Design {
    pub fn new(task: Task) -> Self {
        Self { architecture: Architecture { task, layers: Vec::new() }, ties: Vec::new() }
    }

    /// Adds a layer, and gives the number of its output.
    pub fn add(&mut self, layer: Layer) -> usize {
        self.add_tied(layer, None)
    }

    pub fn add_tied(&mut self, layer: Layer, tie: Option<Tie>) -> usize {
        self.architecture.layers.push(layer);
        self.ties.push(tie);
        self.ties.len()
    }

    /// So many 3x3 convolutions in a row.
    pub fn chain(&mut self, input: usize, count: u32, channels: u32) -> usize {
        (0..count).fold(input, |input, _| self.add(convolution(input, 3, channels)))
    }

    /// `layer` on the channels of several tensors together, as a sum of one convolution of each.
    pub fn join(&mut self, inputs: &[usize], layer: Layer) -> usize {
        let mut skip = None;
        for (k, &input) in inputs.iter().enumerate() {
            let part = Layer { input, skip, ..layer };
            skip = Some(self.add(if k + 1 == inputs.len() { part } else { linear(part) }));
        }
        skip.unwrap_or(layer.input)
    }

    /// A U-Net on 2x2 cells: `depth` convolutions of `deep` channels at half their resolution, between ones of `width`.
    pub fn u_net(task: Task, width: u32, deep: u32, depth: u32) -> Self {
        let mut design = Self::new(task);
        let cells = design.add(Layer { step: 2, ..convolution(0, 4, width) });
        let fine = design.chain(cells, 1, width);
        let coarse = design.add(Layer { step: 2, ..convolution(fine, 2, deep) });
        let coarse = design.chain(coarse, depth, deep);
        let merged = design.add(Layer { enlarge: true, skip: Some(fine), ..convolution(coarse, 1, width) });
        let merged = design.chain(merged, 1, width);
        let last = design.add(Layer { skip: Some(cells), ..convolution(merged, 3, width) });
        design.add(linear(convolution(last, 3, 16)));
        design
    }

    /// The rows and columns of each layer's parameters.
    pub fn shapes(&self) -> Result<Vec<[usize; 2]>> {
        let shapes = self.architecture.matrices()?.into_iter().zip(&self.ties);
        Ok(shapes.map(|(shape, tie)| tie.as_ref().map_or(shape, |tie| tie.shape)).collect())
    }

    /// Random parameters that keep a signal's size from layer to layer, and biases of 0.
    pub fn initial(&self, random: &mut Pcg64Mcg) -> Result<Vec<Vec<f32>>> {
        let layers = &self.architecture.layers;
        let each = self.shapes()?.into_iter().zip(layers).enumerate().map(|(index, ([rows, columns], layer))| {
            let gain = match layer.skip {
                _ if index + 1 == layers.len() => 0.05,
                Some(_) => 0.6,
                None => (2.0 / (1.0 + layer.slope * layer.slope)).sqrt(),
            };
            let deviation = gain / ((rows - 1) as f32).sqrt();
            let weights = (0..(rows - 1) * columns).map(|_| deviation * random.sample::<f32, _>(StandardNormal));
            weights.chain(std::iter::repeat_n(0.0, columns)).collect()
        });
        Ok(each.collect())
    }
}
