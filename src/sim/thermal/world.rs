//! The surface's shape, and the camera's way over it.

use std::f64::consts::TAU;

use nalgebra::{Isometry3, Point3, Rotation2, Vector2, Vector3};
use rand::RngExt;

use super::{CameraPath, Chance, ThermalScene};
use crate::thermal::Camera;

const CURVE_RADIUS: f64 = 0.4;
const BUMP_WAVELENGTHS: [f64; 3] = [0.37, 0.53, 0.71];
/// Pitch, yaw and roll in radians, then height in metres: each one's amplitude, and its period in frames.
const SWAY: [(f64, f64); 4] = [(0.005, 41.0), (0.005, 59.0), (0.03, 137.0), (0.015, 211.0)];

/// Where a camera is, and how it is turned. Its own x is to the right, y down and z ahead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    /// Its centre in the world, in metres.
    pub position: [f64; 3],
    /// The unit quaternion (w, x, y, z) that turns its directions into the world's.
    pub rotation: [f64; 4],
}

impl From<Isometry3<f64>> for Pose {
    fn from(Isometry3 { rotation, translation }: Isometry3<f64>) -> Self {
        Self { position: translation.into(), rotation: [rotation.w, rotation.i, rotation.j, rotation.k] }
    }
}

pub(super) struct World {
    pub camera: Camera,
    scene: ThermalScene,
    heading: Rotation2<f64>,
    sway_phases: [f64; 4],
    /// Each one's wave vector and phase.
    bumps: [(Vector2<f64>, f64); 3],
}

impl World {
    pub fn new(scene: &ThermalScene) -> Self {
        let mut random = Chance::World.generator(scene.seed, 0);
        let mut angle = || random.random_range(0.0..TAU);
        // A third of a turn apart, so that the bumps never line up into ridges.
        let mut across = Rotation2::new(angle()) * Vector2::x();
        let bumps = BUMP_WAVELENGTHS.map(|wavelength| {
            across = Rotation2::new(TAU / 3.0) * across;
            (across * TAU / wavelength, angle())
        });
        let (heading, sway_phases) = (Rotation2::new(angle()), SWAY.map(|_| angle()));
        Self { camera: scene.camera(), scene: *scene, heading, sway_phases, bumps }
    }

    /// From the camera's coordinates to the world's, at a time in frames.
    pub fn pose(&self, time: f64) -> Isometry3<f64> {
        let travelled = time * self.scene.speed / self.camera.focal[0];
        let turn = travelled / CURVE_RADIUS;
        let along = match self.scene.path {
            CameraPath::Still => return Isometry3::identity(),
            CameraPath::Line => Vector2::new(travelled, 0.0),
            CameraPath::Curve => Vector2::new(turn.sin(), 1.0 - turn.cos()) * CURVE_RADIUS,
        };
        let [pitch, yaw, roll, height] = std::array::from_fn(|axis| {
            let (amplitude, period) = SWAY[axis];
            self.scene.sway * amplitude * (TAU * time / period + self.sway_phases[axis]).sin()
        });
        Isometry3::new((self.heading * along).push(height), Vector3::new(pitch, yaw, roll))
    }

    /// The surface's point at an x and a y.
    pub fn surface(&self, at: Vector2<f64>) -> Point3<f64> {
        let waves: f64 = self.bumps.iter().map(|(wave, phase)| (wave.dot(&at) + phase).sin()).sum();
        at.push(1.0 + self.scene.relief * waves / self.bumps.len() as f64).into()
    }

    /// The surface's point that a pixel sees.
    pub fn seen_at(&self, pose: &Isometry3<f64>, pixel: Vector2<f64>) -> Point3<f64> {
        let (eye, ray) = (pose.translation.vector, pose * Vector3::from(self.camera.ray(pixel.into())));
        // The view is narrow and the slopes are gentle, so each round cuts the error by half or more.
        let closer = |point: Point3<f64>, _| self.surface((eye + ray * (point.z - eye.z) / ray.z).xy());
        (0..12).fold(Point3::new(0.0, 0.0, 1.0), closer)
    }

    /// A point's pixel, and its depth.
    pub fn view(&self, pose: &Isometry3<f64>, point: &Point3<f64>) -> (Vector2<f64>, f64) {
        let local = pose.inverse_transform_point(point);
        (self.camera.project(local.into()).into(), local.z)
    }
}
