//! Holds each kernel to its definition, spelled out naively, and each shader to its twin on the same random input.

mod flow;
mod fusion;
mod image;
mod net;
mod nn;
mod spike;
mod thermal_dots;
mod thermal_planes;

use std::sync::LazyLock;

use bytemuck::Pod;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::grid::mirror;
use super::{Grid, Ring};
use crate::bench::CHECK_SIZES;
use crate::engine::{Buffer, Kernel, Recorder};
use crate::{Backend, Engine, Size};

/// `scripts/check-targets` runs the twins in an emulator that has no adapter, and so puts the CPU in its place.
static GPU: LazyLock<Engine> = LazyLock::new(|| {
    let is_emulated = std::env::var_os("SPIKEGLOW_TEST_WITHOUT_SHADERS").is_some();
    Engine::new(if is_emulated { Backend::Cpu } else { Backend::Gpu }).unwrap()
});

struct Rig {
    engine: Engine,
    recorder: Recorder,
    random: Pcg64Mcg,
    grid: Grid,
}

/// Runs a test at each size, with poisoned buffers and with the shader beside the twin.
fn at_each_size(test: impl Fn(&mut Rig, Grid)) {
    at_sizes(CHECK_SIZES.into_iter().chain([(530, 3)]), test);
}

fn at_sizes(sizes: impl IntoIterator<Item = (u32, u32)>, test: impl Fn(&mut Rig, Grid)) {
    let engine = Engine::checked_against(&GPU).unwrap();
    sizes.into_iter().for_each(|size| Rig::run_on(&engine, size, &test));
    let found = engine.disagreements();
    assert!(!found.is_empty() && found.iter().all(|found| found.holds()), "{found:?}");
}

/// Planes on the host and on the engine.
struct Planes<T> {
    grid: Grid,
    values: Vec<T>,
    buffer: Buffer<T>,
}

impl<T: Pod> Planes<T> {
    fn at(&self, plane: usize, x: i32, y: i32) -> T {
        let Grid { width, height, stride, .. } = self.grid;
        self.values[plane * self.grid.len() + mirror(y as isize, height) * stride as usize + mirror(x as isize, width)]
    }
}

impl Planes<f32> {
    /// The pixels that a bilinear sample draws on, with their weights.
    fn taps(&self, x: f32, y: f32) -> impl Iterator<Item = (i32, i32, f32)> + use<> {
        let (x, y) = (x.clamp(0.0, self.grid.width as f32 - 1.0), y.clamp(0.0, self.grid.height as f32 - 1.0));
        (0..4)
            .map(move |k| (x as i32 + k % 2, y as i32 + k / 2))
            .map(move |(column, row)| (column, row, (1.0 - (x - column as f32).abs()) * (1.0 - (y - row as f32).abs())))
    }

    fn sample(&self, plane: usize, x: f32, y: f32) -> f32 {
        self.taps(x, y).map(|(x, y, weight)| weight * self.at(plane, x, y)).sum()
    }
}

impl Rig {
    fn run_on(engine: &Engine, (width, height): (u32, u32), test: impl Fn(&mut Rig, Grid)) {
        let (grid, random) = (Grid::new(Size { width, height }), Pcg64Mcg::seed_from_u64(width.into()));
        test(&mut Rig { recorder: Recorder::new(engine).unwrap(), engine: engine.clone(), random, grid }, grid);
    }

    fn upload<T: Pod>(&mut self, values: &[T]) -> Buffer<T> {
        let buffer = self.engine.buffer(values.len()).unwrap();
        self.recorder.upload(&buffer, values);
        buffer
    }

    fn planes<T: Pod>(
        &mut self,
        grid: Grid,
        count: usize,
        mut value: impl FnMut(&mut Pcg64Mcg, usize, i32, i32) -> T,
    ) -> Planes<T> {
        let (stride, len) = (grid.stride as usize, grid.len());
        let element = |i| value(&mut self.random, i / len, (i % stride) as i32, (i % len / stride) as i32);
        let values: Vec<T> = (0..count * len).map(element).collect();
        Planes { grid, buffer: self.upload(&values), values }
    }

    fn noise(&mut self, grid: Grid, count: usize, range: std::ops::Range<f32>) -> Planes<f32> {
        self.planes(grid, count, |random, _, _, _| random.random_range(range.clone()))
    }

    fn scratch<T: Pod>(&self, grid: Grid, count: usize) -> Buffer<T> {
        self.engine.buffer(count * grid.len()).unwrap()
    }

    /// A ring of whole planes.
    fn ring(&self, first: u32, depth: u32) -> Ring {
        Ring { first, depth, plane: self.grid.plane, skipped: 0 }
    }

    fn run<K: Kernel>(&mut self, kernel: K, buffers: K::Buffers<'_>) {
        self.recorder.run(kernel, buffers);
    }

    fn download<T: Pod>(&mut self, grid: Grid, buffer: &Buffer<T>) -> Planes<T> {
        Planes { grid, values: self.recorder.download(buffer).unwrap(), buffer: buffer.clone() }
    }

    /// Every pixel of every plane must be within `tolerance` of its definition, or within that share of it.
    #[track_caller]
    fn expect(
        &mut self,
        grid: Grid,
        buffer: &Buffer<f32>,
        tolerance: f32,
        definition: impl Fn(usize, i32, i32) -> f32,
    ) {
        let found = self.download(grid, buffer);
        for plane in 0..buffer.len() / grid.len() {
            for (x, y) in pixels(grid) {
                let (found, expected) = (found.at(plane, x, y), definition(plane, x, y));
                let close = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
                assert!(close, "{grid:?}, plane {plane}, ({x}, {y}): {found}, not {expected}");
            }
        }
    }
}

fn pixels(grid: Grid) -> impl Iterator<Item = (i32, i32)> + Clone {
    (0..grid.height as i32).flat_map(move |y| (0..grid.width as i32).map(move |x| (x, y)))
}

/// The offsets of a square that reaches so far each way.
fn around(reach: i32) -> impl Iterator<Item = (i32, i32)> + Clone {
    (-reach..=reach).flat_map(move |dy| (-reach..=reach).map(move |dx| (dx, dy)))
}

#[test]
fn mirroring_reflects_about_the_edge_pixel() {
    assert_eq!([-2, -1, 0, 4, 5, 6].map(|i| mirror(i, 5)), [2, 1, 0, 4, 3, 2]);
    assert_eq!([-9, -1, 0, 1, 99].map(|i| mirror(i, 1)), [0; 5]);
}
