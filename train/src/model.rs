//! A design's forward pass in Burn.
//!
//! Tensors are [batch, row, column, frame, channel]. Each convolution is a few matrix products, which Burn's CPU back
//! end runs two to three times as fast as its own convolutions.

use anyhow::Result;
use burn::tensor::{Device, Int, Tensor, TensorData};
use spikeglow::nn::{Layer, Weights};

use crate::design::Design;

pub fn tensor<const D: usize>(values: Vec<f32>, shape: [usize; D], device: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

pub fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().expect("a float tensor reads as f32")
}

/// Each layer's matrix, as the runtime takes it.
fn matrices(design: &Design, parameters: &[Tensor<2>]) -> Vec<Tensor<2>> {
    let each = parameters.iter().zip(&design.ties).zip(&design.architecture.layers);
    each.map(|((own, tie), layer)| {
        let Some(tie) = tie else { return own.clone() };
        let (count, columns, device) = (tie.sources.len(), layer.depth() as usize, own.device());
        let sources = Tensor::<1, Int>::from_data(TensorData::new(tie.sources.clone(), [count]), &device);
        let chosen = own.clone().reshape([tie.shape[0] * tie.shape[1]]).select(0, sources);
        (chosen * tensor(tie.factors.clone(), [count], &device)).reshape([count / columns, columns])
    })
    .collect()
}

pub fn weights(design: &Design, parameters: &[Tensor<2>]) -> Result<Weights> {
    Ok(Weights::new(design.architecture.clone(), matrices(design, parameters).into_iter().map(values).collect())?)
}

/// Every `step`th index of an axis from `first` on, `count` times.
fn every(x: Tensor<5>, axis: usize, first: usize, step: usize, count: usize) -> Tensor<5> {
    let mut shape = x.dims();
    let (outer, inner): (usize, usize) = (shape[..axis].iter().product(), shape[axis + 1..].iter().product());
    let groups = x.reshape([outer, shape[axis] / step, step * inner]).narrow(1, first / step, count);
    shape[axis] = count;
    if step == 1 { groups } else { groups.narrow(2, first % step * inner, inner) }.reshape(shape)
}

/// Gives each place the channels of a row of the kernel: for each column, each frame's.
fn unfolded(layer: &Layer, x: Tensor<5>) -> Tensor<5> {
    let [batch, height, width, length, channels] = x.dims();
    let [frames, frame_step, side, step] = [layer.frames, layer.frame_step, layer.side, layer.step].map(|n| n as usize);
    let joined =
        |mut parts: Vec<Tensor<5>>, axis| if parts.len() == 1 { parts.remove(0) } else { Tensor::cat(parts, axis) };
    let x = if frames == 1 && frame_step == 1 {
        x
    } else {
        let flat = x.reshape([batch, height, width, 1, length * channels]);
        let starts = (0..=length - frames).step_by(frame_step);
        joined(starts.map(|first| flat.clone().narrow(4, first * channels, frames * channels)).collect(), 3)
    };
    joined((0..side).map(|dx| every(x.clone(), 2, dx, step, (width - side) / step + 1)).collect(), 4)
}

fn convolved(layer: &Layer, unfolded: Tensor<5>, matrix: Tensor<2>) -> Tensor<5> {
    let ([batch, height, width, length, run], [rows, depth]) = (unfolded.dims(), matrix.dims());
    let [frames, side, step] = [layer.frames, layer.side, layer.step].map(|n| n as usize);
    let (height, mut sum) = ((height - side) / step + 1, matrix.clone().narrow(0, rows - 1, 1));
    let mut kernel = matrix.narrow(0, 0, rows - 1);
    if frames > 1 {
        kernel = kernel
            .reshape([frames, side * side, run / (frames * side) * depth])
            .swap_dims(0, 1)
            .reshape([rows - 1, depth]);
    }
    for dy in 0..side {
        let inputs = every(unfolded.clone(), 1, dy, step, height).reshape([batch * height * width * length, run]);
        sum = inputs.matmul(kernel.clone().narrow(0, dy * run, run)) + sum;
    }
    sum.reshape([batch, height, width, length, depth])
}

/// Burn's own branches on each element on the CPU, and takes a fifth of a step.
fn leaky_relu(x: Tensor<5>, slope: f32) -> Tensor<5> {
    let slopes = (x.clone().without_autodiff() * 1e30).clamp(slope, 1.0);
    x * slopes
}

/// Each place's channels as those of 2x2 places.
fn enlarged(x: Tensor<5>) -> Tensor<5> {
    let [batch, height, width, length, depth] = x.dims();
    let parts = x.reshape([batch * height, width, length, 2, 2, depth / 4]).permute([0, 3, 1, 4, 2, 5]);
    parts.reshape([batch, 2 * height, 2 * width, length, depth / 4])
}

/// The output, before the task's gain, as [batch, row, column, 1, channel] in pixels.
pub fn forward(design: &Design, parameters: &[Tensor<2>], input: Tensor<5>, cell: u32) -> Tensor<5> {
    let layers = &design.architecture.layers;
    let (mut tensors, mut unfoldings) = (vec![input], Vec::<Tensor<5>>::new());
    for (layer, matrix) in layers.iter().zip(matrices(design, parameters)) {
        let view = |layer: &Layer| (layer.input, layer.frames, layer.frame_step, layer.side, layer.step);
        let known = layers.iter().zip(&unfoldings).find(|(other, _)| view(other) == view(layer));
        let rows = known.map_or_else(|| unfolded(layer, tensors[layer.input].clone()), |(_, rows)| rows.clone());
        unfoldings.push(rows.clone());
        let mut x = convolved(layer, rows, matrix);
        if layer.enlarge {
            x = enlarged(x);
        }
        if let Some(skip) = layer.skip {
            let middle = |skip: Tensor<5>, axis: usize| {
                let (outer, inner) = (skip.dims()[axis], x.dims()[axis]);
                every(skip, axis, (outer - inner) / 2, 1, inner)
            };
            let skipped = middle(middle(tensors[skip].clone(), 1), 2);
            x = x + skipped;
        }
        tensors.push(if layer.slope == 1.0 { x } else { leaky_relu(x, layer.slope) });
    }
    let used = tensors.remove(layers.len()).narrow(4, 0, (cell * cell * design.architecture.task.channels()) as usize);
    if cell == 2 { enlarged(used) } else { used }
}
