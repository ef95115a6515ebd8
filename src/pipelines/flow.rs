//! Dense optical flow, coarse to fine. Each level searches for patches, blends their motions, and refines the result
//! variationally: the scheme of Kroeger et al., "Fast Optical Flow using Dense Inverse Search" (ECCV 2016).

use image::{DynamicImage, Rgb, RgbImage};

use super::pyramid::Pyramid;
use crate::engine::{Buffer, Recorder};
use crate::error::require;
use crate::kernels::flow::{densify, enlarge, linearise, relax, search, warp};
use crate::kernels::{Grid, vectorised};
use crate::{Engine, Result, Size};

/// Where each pixel of one image is in another.
#[derive(Clone, Debug, PartialEq)]
pub struct FlowField {
    /// The images' size.
    pub size: Size,
    /// Pixels to the right and down, row after row.
    pub motion: Vec<[f32; 2]>,
}

impl FlowField {
    /// The direction as a hue, and the speed as saturation, up to that of the fastest 1%.
    pub fn to_picture(&self) -> RgbImage {
        let mut speeds: Vec<f32> = self.motion.iter().map(|[x, y]| x.hypot(*y)).collect();
        let fastest = speeds.select_nth_unstable_by(self.motion.len() * 99 / 100, f32::total_cmp).1.max(1e-3);
        RgbImage::from_fn(self.size.width, self.size.height, |x, y| {
            let [dx, dy] = self.motion[(y * self.size.width + x) as usize];
            let (turn, saturation) = (dy.atan2(dx) / std::f32::consts::TAU, (dx.hypot(dy) / fastest).min(1.0));
            Rgb([0.0, 2.0, 4.0].map(|primary: f32| {
                let distance = ((6.0 * turn - primary + 3.0).rem_euclid(6.0) - 3.0).abs();
                (255.0 * (1.0 - saturation * (distance - 1.0).clamp(0.0, 1.0))).round() as u8
            }))
        })
    }

    /// The two planes that kernels take.
    pub(super) fn planes(&self) -> Vec<f32> {
        let axis =
            |axis: usize| Grid::new(self.size).pad(&self.motion.iter().map(|motion| motion[axis]).collect::<Vec<_>>());
        [axis(0), axis(1)].concat()
    }
}

/// The flow from one picture to another of the same size. Float pictures should have white near 1.
pub fn flow_between(engine: &Engine, first: &DynamicImage, second: &DynamicImage) -> Result<FlowField> {
    let (size, other) = (Size::of(first)?, Size::of(second)?);
    require!(size == other, "the pictures are {size} and {other}; flow needs two of one size");
    let (grid, mut recorder) = (Grid::new(size), Recorder::new(engine)?);
    let mut pyramid = |picture: &DynamicImage| {
        let pyramid = Pyramid::new(engine, grid)?;
        recorder.upload(pyramid.base(), &grey_plane(picture, grid));
        pyramid.build(&mut recorder);
        Result::<_>::Ok(pyramid)
    };
    let (first, second, flow) = (pyramid(first)?, pyramid(second)?, engine.buffer(2 * grid.len())?);
    DenseFlow::new(engine, grid, Effort::PHOTOS)?.estimate(&mut recorder, [&first, &second], &flow, 1.0, true);
    let planes = recorder.download(&flow)?;
    let (along, down) = planes.split_at(grid.len());
    let mut motion = Vec::with_capacity(size.pixels());
    for (along, down) in along.chunks_exact(grid.stride as usize).zip(down.chunks_exact(grid.stride as usize)) {
        motion.extend(along[..size.width as usize].iter().zip(down).map(|(x, y)| [*x, *y]));
    }
    Ok(FlowField { size, motion })
}

/// The grey that flow is estimated on. It saves the common kind of picture a pass through floats.
fn grey_plane(picture: &DynamicImage, grid: Grid) -> Vec<f32> {
    let DynamicImage::ImageRgb8(colours) = picture else { return grid.pad(&picture.to_luma32f()) };
    let mut plane = vec![0.0; grid.len()];
    vectorised!(_ => {
        for (row, colours) in plane.chunks_mut(grid.stride as usize).zip(colours.chunks(3 * grid.width as usize)) {
            for (grey, &[red, green, blue]) in row.iter_mut().zip(colours.as_chunks().0) {
                // Rec. 709, as the image crate has it.
                *grey = (0.2126 * f32::from(red) + 0.7152 * f32::from(green) + 0.0722 * f32::from(blue)) / 255.0;
            }
        }
    });
    plane
}

#[derive(Clone, Copy)]
pub struct Effort {
    /// The last level to work on.
    pub finest: usize,
    /// How far, in patches, each search after a level's first looks for a better guess.
    spreads: &'static [i32],
    search_steps: u32,
    refinements: u32,
    relaxations: u32,
    /// The images' noise.
    noise: f32,
    smoothness: f32,
}

impl Effort {
    const PHOTOS: Self = Self {
        finest: 0,
        spreads: &[2, 1],
        search_steps: 6,
        refinements: 3,
        relaxations: 12,
        noise: 0.008,
        smoothness: 6.0,
    };
    pub const SPIKES: Self = Self {
        finest: 1,
        spreads: &[],
        search_steps: 3,
        refinements: 1,
        relaxations: 8,
        noise: 0.012,
        smoothness: 12.0,
    };
}

/// Times the noise's variance: what keeps a flat patch from wandering.
const DAMPING: f32 = 15.0;
/// How much of its last two steps a relaxation repeats.
const MOMENTUM: f32 = 0.75;
/// Relaxing reads 40 bytes for each.
const CPU_BAND_PIXELS: u32 = 1 << 17;

pub struct DenseFlow {
    effort: Effort,
    band_pixels: u32,
    /// Scratch that every level uses, as large as the finest needs.
    found: [Buffer<f32>; 2],
    flows: [Buffer<f32>; 2],
    warped: Buffer<f32>,
    system: Buffer<f32>,
}

impl DenseFlow {
    pub fn new(engine: &Engine, grid: Grid, mut effort: Effort) -> Result<Self> {
        // A tiny image has fewer levels.
        while grid.width.min(grid.height) < 10 << effort.finest && effort.finest > 0 {
            effort.finest -= 1;
        }
        let finest = grid.shrunk(1 << effort.finest);
        let (tiles, pixels) = (finest.shrunk(4).len(), finest.len());
        Ok(Self {
            effort,
            band_pixels: if engine.is_gpu() { u32::MAX / 2 } else { CPU_BAND_PIXELS },
            found: [engine.buffer(2 * tiles)?, engine.buffer(2 * tiles)?],
            flows: [engine.buffer(2 * pixels)?, engine.buffer(2 * pixels)?],
            warped: engine.buffer(pixels)?,
            system: engine.buffer(6 * pixels)?,
        })
    }

    /// Adds `share` times the flow from the first image to the second to `total`, or to zero if `fresh`.
    pub fn estimate(
        &mut self,
        recorder: &mut Recorder,
        images: [&Pyramid; 2],
        total: &Buffer<f32>,
        share: f32,
        fresh: bool,
    ) {
        let mut coarser = None;
        for ((grid, first), (_, second)) in
            images[0].levels.iter().zip(&images[1].levels).skip(self.effort.finest).rev()
        {
            self.search(recorder, *grid, coarser, first, second);
            for _ in 0..self.effort.refinements {
                self.refine(recorder, *grid, first, second);
            }
            coarser = Some(*grid);
        }
        let [grid, source] = [0, self.effort.finest].map(|level| images[0].levels[level].0);
        let enlarge =
            enlarge::Enlarge { grid, source, factor: (1 << self.effort.finest) as f32, share, fresh: fresh.into() };
        recorder.run(enlarge, enlarge::Buffers { small: &self.flows[0], flow: total });
    }

    fn search(
        &mut self,
        recorder: &mut Recorder,
        grid: Grid,
        coarser: Option<Grid>,
        first: &Buffer<f32>,
        second: &Buffer<f32>,
    ) {
        let (tiles, Effort { noise, search_steps, .. }) = (grid.shrunk(4), self.effort);
        let from_coarser = search::Search {
            grid,
            tiles,
            guesses: coarser.unwrap_or(grid),
            guess_step: 2,
            spread: 4,
            guess_scale: if coarser.is_some() { 2.0 } else { 0.0 },
            steps: search_steps,
            damping: DAMPING * noise * noise,
        };
        recorder.run(from_coarser, search::Buffers { first, second, guess: &self.flows[0], found: &self.found[0] });
        for &spread in self.effort.spreads {
            self.found.swap(0, 1);
            let again = search::Search { guesses: tiles, guess_step: 1, spread, guess_scale: 1.0, ..from_coarser };
            recorder.run(again, search::Buffers { first, second, guess: &self.found[1], found: &self.found[0] });
        }
        let buffers = densify::Buffers { first, second, found: &self.found[0], flow: &self.flows[0] };
        recorder.run(densify::Densify { grid, tiles, noise }, buffers);
    }

    fn refine(&mut self, recorder: &mut Recorder, grid: Grid, first: &Buffer<f32>, second: &Buffer<f32>) {
        let Self { warped, system, flows, effort: Effort { noise, smoothness, relaxations, .. }, .. } = self;
        let (noise, smoothness) = (*noise, *smoothness);
        recorder.run(warp::Warp { grid }, warp::Buffers { second, flow: &flows[0], warped });
        recorder.run(
            linearise::Linearise { grid, noise, smoothness },
            linearise::Buffers { first, warped, flow: &flows[0], system },
        );
        // A band takes every step while it is in the cache. Each step stops a row short of the one that it reads.
        let band = (self.band_pixels / grid.stride).max(1);
        for top in (0..grid.height + *relaxations).step_by(band as usize) {
            for step in 0..*relaxations {
                let rows = [top, top + band].map(|row| row.saturating_sub(step).min(grid.height));
                let (momentum, [flow, next]) =
                    (if step == 0 { 0.0 } else { MOMENTUM }, [step, step + 1].map(|k| &flows[k as usize % 2]));
                if rows[0] < rows[1] {
                    recorder.run(relax::Relax { grid, rows, momentum }, relax::Buffers { system, flow, next });
                }
            }
        }
        flows.rotate_left(*relaxations as usize % 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;
    use crate::sim::{Motion, MovingPhoto, sample_photo};

    #[test]
    fn bands_of_any_height_give_the_flow_of_one() -> Result<()> {
        let (engine, size) = (Engine::new(Backend::Cpu)?, Size::new(64, 45)?);
        let (grid, mut recorder) = (Grid::new(size), Recorder::new(&engine)?);
        let scene = MovingPhoto::new(&sample_photo(), size, Motion { pan: [1.3, -0.7], turn: 0.02, zoom: 0.0 });
        let images = [&Pyramid::new(&engine, grid)?, &Pyramid::new(&engine, grid)?];
        for (pyramid, time) in images.into_iter().zip([0.0, 1.0]) {
            recorder.upload(pyramid.base(), &grey_plane(&scene.at(time).into(), grid));
            pyramid.build(&mut recorder);
        }
        let mut in_bands_of = |rows: u32| {
            let mut flow = DenseFlow { band_pixels: 64 * rows, ..DenseFlow::new(&engine, grid, Effort::PHOTOS)? };
            let total = engine.buffer(2 * grid.len())?;
            flow.estimate(&mut recorder, images, &total, 1.0, true);
            recorder.download(&total)
        };
        let whole = in_bands_of(1000)?;
        for rows in [1, 7, 44, 50] {
            assert!(in_bands_of(rows)? == whole, "{rows}");
        }
        Ok(())
    }
}
