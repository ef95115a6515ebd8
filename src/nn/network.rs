//! Runs a network on the engine, over an image of any size in tiles that leave no seams.

use std::sync::Arc;

use glam::Vec2;

use super::{Plan, Shape, Task, Weights};
use crate::engine::{Buffer, Recorder};
use crate::error::require;
use crate::kernels::Grid;
use crate::kernels::nn::{convolve, gather, scatter};
use crate::{Engine, Result, Size};

/// The most that a tile's tensors take together. Larger tiles waste less on margins, and smaller ones stay in the cache.
const CPU_TILE_BYTES: usize = 48 << 20;
const GPU_TILE_BYTES: usize = 512 << 20;
/// The places in a tensor's frame must fit a dispatch.
const LARGEST_TILE: u32 = 2048;

/// The part of an image that a network takes next.
pub struct Tile<'a> {
    /// Its first column and row, which may be outside the image, and its columns and rows.
    pub origin: [i32; 2],
    pub size: [u32; 2],
    pub input: &'a Buffer<f32>,
}

/// Where a network's output goes.
pub struct Outlet<'a> {
    pub planes: &'a Buffer<f32>,
    /// The planes that the output is a change to. A scaled task has one more.
    pub bases: Option<&'a Buffer<f32>>,
    pub limits: [f32; 2],
}

pub struct Network {
    weights: Arc<Weights>,
    grid: Grid,
    plan: Plan,
    /// Each tile's input starts on a red pixel.
    first: [i32; 2],
    tensors: Vec<Buffer<f32>>,
    matrices: Buffer<[f32; 4]>,
}

impl Network {
    /// `red` is the site of the red pixels in a 2x2 block.
    pub fn new(engine: &Engine, recorder: &mut Recorder, weights: Arc<Weights>, grid: Grid, red: u32) -> Result<Self> {
        let architecture = weights.architecture();
        let Plan { margin, period, .. } = architecture.plan([1, 1])?;
        let first = [red & 1, red >> 1].map(|site| -(((site + margin) % 2) as i32));
        let budget = if engine.is_gpu() { GPU_TILE_BYTES } else { CPU_TILE_BYTES };
        let fits = |plan: &Plan| {
            let bytes = || plan.shapes.iter().map(|shape| 4 * shape.elements());
            bytes().sum::<usize>() <= budget && bytes().all(|bytes| bytes <= engine.buffer_limit())
        };
        let mut side = LARGEST_TILE;
        let plan = loop {
            // Tiles of one size, so that the last isn't mostly waste. Kernels write rows' padding too.
            let even = |length: u32| (length + 1).div_ceil((length + 1).div_ceil(side)).next_multiple_of(period);
            let plan = architecture.plan([grid.stride, grid.height].map(even))?;
            if fits(&plan) || side <= 16 {
                break plan;
            }
            side = side * 7 / 8;
        };
        let all = weights.matrices().concat();
        let matrices = engine.buffer(all.len() / 4)?;
        recorder.upload(&matrices, &all);
        let tensors = plan.shapes.iter().map(|shape| engine.buffer(shape.elements().next_multiple_of(4)));
        Ok(Self { tensors: tensors.collect::<Result<_>>()?, weights, grid, plan, first, matrices })
    }

    pub fn task(&self) -> Task {
        self.weights.architecture().task
    }

    /// Takes its input from a plane for each frame and channel.
    pub fn run_on_planes(&self, recorder: &mut Recorder, planes: &Buffer<f32>, outlet: Outlet) {
        let (grid, [frames, channels]) = (self.grid, self.task().input());
        self.run(recorder, outlet, |recorder, Tile { origin, size, input }| {
            recorder
                .run(gather::Gather { grid, origin, size, frames, channels }, gather::Buffers { planes, tile: input });
        });
    }

    /// `fill` records the input of each tile.
    pub fn run(&self, recorder: &mut Recorder, outlet: Outlet, mut fill: impl FnMut(&mut Recorder, Tile)) {
        let (Self { grid, first, .. }, Plan { shapes, covered, margin, cell, period }) = (self, &self.plan);
        let starts =
            |axis: usize, end: u32| (first[axis]..end as i32).step_by((covered[axis] / period * period) as usize);
        for origin in starts(1, grid.height).flat_map(|y| starts(0, grid.stride).map(move |x| [x, y])) {
            let size = [shapes[0].width, shapes[0].height];
            fill(recorder, Tile { origin: origin.map(|at| at - *margin as i32), size, input: &self.tensors[0] });
            self.run_layers(recorder);
            let kernel = scatter::Scatter {
                grid: *grid,
                origin,
                size: *covered,
                limits: Vec2::from(outlet.limits),
                cell: *cell,
                depth: shapes[shapes.len() - 1].channels,
                channels: self.task().channels(),
                gain: self.task().gain(),
                based: outlet.bases.is_some().into(),
                scaled: (outlet.bases.is_some() && self.task().is_scaled()).into(),
            };
            let tile = &self.tensors[shapes.len() - 1];
            recorder.run(kernel, scatter::Buffers { tile, bases: outlet.bases.unwrap_or(tile), planes: outlet.planes });
        }
    }

    fn run_layers(&self, recorder: &mut Recorder) {
        let (shapes, mut start) = (&self.plan.shapes, 0);
        for (index, (layer, matrix)) in
            self.weights.architecture().layers.iter().zip(self.weights.matrices()).enumerate()
        {
            let input = shapes[layer.input];
            let kernel = convolve::Convolve {
                input: input.lengths(),
                output: layer.convolved(input).map_or([0; 4], Shape::lengths),
                taps: [layer.frames, layer.side, layer.frame_step, layer.step],
                skip: layer.skip.map_or([0; 2], |skip| [shapes[skip].height, shapes[skip].width]),
                start,
                slope: layer.slope,
                enlarge: layer.enlarge.into(),
            };
            let skipped = &layer.skip.map_or_else(|| self.matrices.clone(), |skip| self.tensors[skip].cast());
            let (source, sums) = (&self.tensors[layer.input], &self.tensors[index + 1].cast());
            recorder.run(kernel, convolve::Buffers { source, weights: &self.matrices, skipped, sums });
            start += matrix.len() as u32;
        }
    }
}

/// Runs a network on planes of an image, one for each frame and channel of its input, mirrored beyond their edges.
/// The first pixel counts as red. Gives a plane for each channel, times the task's gain, with nothing added.
pub fn apply(engine: &Engine, weights: &Arc<Weights>, size: Size, planes: &[f32]) -> Result<Vec<f32>> {
    let (grid, task) = (Grid::new(size), weights.architecture().task);
    let [frames, channels] = task.input().map(|length| length as usize);
    require!(planes.len() == frames * channels * size.pixels(), "{task} takes {} planes of {size}", frames * channels);
    let mut recorder = Recorder::new(engine)?;
    let network = Network::new(engine, &mut recorder, weights.clone(), grid, 0)?;
    let output = engine.buffer(task.channels() as usize * grid.len())?;
    let outlet = Outlet { planes: &output, bases: None, limits: [f32::MIN, f32::MAX] };
    let input = engine.buffer(frames * channels * grid.len())?;
    recorder.upload(&input, &grid.pad(planes));
    network.run_on_planes(&mut recorder, &input, outlet);
    Ok(grid.unpad(&recorder.download(&output)?))
}
