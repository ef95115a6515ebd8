//! A simulated thermal camera, over a surface that a laser paints with dots.
//!
//! Lengths are in metres. The surface lies about the plane z = 1, and the camera starts near the origin, looking along
//! z, with x to its right and y down.

mod bolometer;
mod heat;
mod scene;
mod world;

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

pub use scene::{CameraPath, Material, ThermalFaults, ThermalScene};
pub use world::Pose;

use crate::Result;
use crate::thermal::{Aim, Camera, Sighting};
use bolometer::{Bolometer, LAG};
use heat::{Dot, Glimpse};
use world::World;

/// Each use of chance has its own numbers, so that turning one on leaves the others as they were.
#[derive(Clone, Copy)]
enum Chance {
    World,
    Pattern,
    Aim,
    Dot,
    Texture,
    FixedPattern,
    Stuck,
    Noise,
}

impl Chance {
    fn generator(self, seed: u64, index: u64) -> Pcg64Mcg {
        let scrambled = |key: u64| rand::Rng::next_u64(&mut Pcg64Mcg::seed_from_u64(key));
        Pcg64Mcg::seed_from_u64(scrambled(scrambled(seed) ^ self as u64) ^ index)
    }
}

/// One frame of a [`ThermalFilm`], with its truth.
#[derive(Clone, Debug, PartialEq)]
pub struct SimulatedFrame {
    /// Counted from 0.
    pub index: u64,
    /// Row after row, from the top.
    pub counts: Vec<u16>,
    /// The dots whose centres are in view, and which a matched filter would find at 3 times its noise or more. A
    /// `track` is the dot's row in the log, from 0, and `zncc` is 1. A frozen frame has none.
    pub sightings: Vec<Sighting>,
    /// Where the camera was at the mean instant that the frame shows, which the sensor's lag puts 0.24 frames back.
    pub pose: Pose,
    /// Whether the counts only repeat the last frame's, as the camera recalibrates.
    pub frozen: bool,
}

/// A [`ThermalScene`]'s frames, made one at a time. One seed gives one video, on any number of threads.
///
/// ```
/// use spikeglow::sim::ThermalScene;
///
/// let scene = ThermalScene { frames: 3, dots_per_frame: 4, ..ThermalScene::default() };
/// let dots_seen: Vec<usize> = scene.film()?.map(|frame| frame.sightings.len()).collect();
/// assert_eq!((dots_seen, scene.aims().count()), (vec![0, 4, 8], 8));
/// # Ok::<_, spikeglow::Error>(())
/// ```
pub struct ThermalFilm {
    scene: ThermalScene,
    world: World,
    bolometer: Bolometer,
    /// Those that are still warm, oldest first.
    dots: Vec<Dot>,
    /// What a frozen frame repeats.
    last_counts: Vec<u16>,
    next: u64,
}

impl ThermalScene {
    /// Checks the settings, and starts the video.
    pub fn film(&self) -> Result<ThermalFilm> {
        self.check()?;
        let (world, bolometer) = (World::new(self), Bolometer::new(self));
        Ok(ThermalFilm { scene: *self, world, bolometer, dots: Vec::new(), last_counts: Vec::new(), next: 0 })
    }

    /// The true camera: 24 degrees across its longer side, with no distortion.
    pub fn camera(&self) -> Camera {
        Camera::typical(self.size)
    }

    /// The projection log. The laser starts just after frame 0, which shows the bare surface.
    pub fn aims(&self) -> impl Iterator<Item = Aim> + use<> {
        let scene = *self;
        (0..self.dots()).map(move |row| heat::aim(&scene, row))
    }

    /// Rows in the projection log.
    pub fn dots(&self) -> u64 {
        self.dots_before(self.frames.saturating_sub(1))
    }

    fn dots_before(&self, frame: u64) -> u64 {
        frame.saturating_mul(self.dots_per_frame.into())
    }
}

impl Iterator for ThermalFilm {
    type Item = SimulatedFrame;

    fn next(&mut self) -> Option<SimulatedFrame> {
        let Self { scene, world, bolometer, dots, last_counts, next } = self;
        let index = Some(*next).filter(|&index| index < scene.frames)?;
        *next += 1;
        let born = scene.dots_before(index.saturating_sub(1))..scene.dots_before(index);
        dots.extend(born.map(|row| Dot::new(scene, world, row)));

        let glimpse = Glimpse::new(scene, world, index);
        dots.retain(|dot| glimpse.is_warm(dot));
        let (frozen, mut sightings) = (scene.faults.is_frozen(index), Vec::new());
        if !frozen {
            let mut blobs = glimpse.texture();
            sightings.extend(dots.iter().filter_map(|dot| glimpse.draw(dot, &mut blobs)));
            *last_counts = bolometer.read(index, &blobs);
        }
        let pose = world.pose(index as f64 - LAG).into();
        Some(SimulatedFrame { index, counts: last_counts.clone(), sightings, pose, frozen })
    }
}
