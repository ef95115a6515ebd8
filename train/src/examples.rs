//! What a network trains on, and random crops of it.

use half::f16;
use half::slice::HalfFloatSliceExt;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use spikeglow::Size;
use spikeglow::nn::{Plan, Task, mirror};

/// Numbers that depend on the seed and on these alone, so that a resumed run repeats an unbroken one.
pub fn generator(seed: u64, purpose: &str, index: u64) -> Pcg64Mcg {
    let keys = purpose.bytes().map(u64::from).chain([index]);
    keys.fold(Pcg64Mcg::seed_from_u64(seed), |mut random, key| Pcg64Mcg::seed_from_u64(random.random::<u64>() ^ key))
}

/// An image's inputs, and the output that is wanted of them.
pub struct Example {
    pub size: Size,
    /// The column and row of a red pixel.
    pub red: [u32; 2],
    /// For each pixel: its inputs, its wanted channels, and what the network's output is multiplied by to meet those.
    values: Vec<f16>,
    /// Of its loss.
    pub weight: f32,
}

/// Crops end to end, each pixel with its channels together.
#[derive(Default)]
pub struct Batch {
    pub inputs: Vec<f32>,
    pub wanted: Vec<f32>,
    pub scales: Vec<f32>,
    pub weights: Vec<f32>,
}

impl Example {
    /// Takes planes end to end. `wanted` and `scale` are in the unit of the validation figure, with a peak of 1.
    pub fn new(size: Size, inputs: &[f32], wanted: &[f32], scale: impl Fn(usize) -> f32) -> Self {
        let planes: Vec<_> = inputs.chunks(size.pixels()).chain(wanted.chunks(size.pixels())).collect();
        let mut values = Vec::with_capacity(size.pixels() * (planes.len() + 1));
        for pixel in 0..size.pixels() {
            values.extend(planes.iter().map(|plane| plane[pixel]).chain([scale(pixel)]));
        }
        Self { size, red: [0, 0], values: half::vec::HalfFloatVecExt::from_f32_slice(&values), weight: 1.0 }
    }

    /// Adds a crop at a random place, flipped and transposed at random. Its input starts on a red pixel.
    pub fn crop_into(&self, batch: &mut Batch, task: Task, plan: &Plan, random: &mut Pcg64Mcg) {
        let (side, margin, sides) =
            (plan.shapes[0].width as i32, plan.margin as i32, [self.size.width(), self.size.height()]);
        let [columns, rows] = [0, 1].map(|axis| {
            let room = sides[axis].saturating_sub(plan.covered[0]) as i32;
            let (start, is_flipped) = (random.random_range(0..=room) - margin, random.random());
            let (first, step) = if is_flipped { (start + side - 1, -1) } else { (start, 1) };
            let first =
                first + (first + self.red[axis] as i32).rem_euclid(2) * if start + margin == 0 { 1 } else { -1 };
            (0..side).map(|k| mirror((first + k * step) as isize, sides[axis])).collect::<Vec<_>>()
        });
        let (depth, is_transposed) = (self.values.len() / self.size.pixels(), random.random());
        let (count, start) = (depth - task.channels() as usize - 1, batch.inputs.len());
        let mut inputs = Vec::with_capacity((side * side) as usize * count);
        for (y, x) in (0..side).flat_map(|y| (0..side).map(move |x| (y, x))) {
            let (row, column) = if is_transposed { (x, y) } else { (y, x) };
            let own =
                &self.values[(rows[row as usize] * sides[0] as usize + columns[column as usize]) * depth..][..depth];
            inputs.extend(&own[..count]);
            if [x, y].iter().all(|at| (margin..side - margin).contains(at)) {
                batch.wanted.extend(own[count..depth - 1].iter().map(|value| value.to_f32()));
                batch.scales.extend(std::iter::repeat_n(own[depth - 1].to_f32(), task.channels() as usize));
            }
        }
        batch.inputs.extend(<[f16]>::to_f32_vec(&inputs));
        batch.weights.push(self.weight);
        if let Task::Reversal(_) = task {
            // One offset for both frames leaves the change between them as it is.
            let offset = random.random_range(-0.1..0.1);
            batch.inputs[start..].iter_mut().step_by(count).for_each(|level| *level += offset);
        }
    }
}

/// Validation examples come from other scenes or other frames than the rest.
pub struct Examples {
    pub training: Vec<Example>,
    pub validation: Vec<Example>,
}

impl Examples {
    /// Keeps the last tenth of the groups, and at least one, for validation.
    pub fn split(mut groups: Vec<Vec<Example>>) -> anyhow::Result<Self> {
        groups.retain(|group| !group.is_empty());
        anyhow::ensure!(groups.len() >= 2, "there is too little to both train and validate on; give more frames");
        let validation = groups.split_off(groups.len() - groups.len().div_ceil(10)).into_iter().flatten().collect();
        Ok(Self { training: groups.into_iter().flatten().collect(), validation })
    }

    /// The shortest side of any.
    pub fn side(&self) -> u32 {
        let all = self.training.iter().chain(&self.validation);
        all.map(|example| example.size.width().min(example.size.height())).min().unwrap_or(0)
    }
}
