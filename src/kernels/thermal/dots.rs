//! Blobs, and the ring of dots: the twin of `shared/dots.wgsl`.

pub use glam::{Vec2, Vec3, Vec3Swizzles, vec2, vec3};

use super::fit::{DOT_GROUPS, MOTION_UNIT};
use crate::kernels::prelude::*;
pub use crate::kernels::{Blob, DOT_SLOTS, Dot, LOST, STRANGER, Scene, TRACKED};

/// What a kernel's traffic is stated for, as only the device knows how many dots there are.
pub const USUAL_DOTS: usize = 1000;
/// The fewest dots that are worth a thread.
pub const DOTS_IN_A_TASK: usize = 8;

/// For a kernel whose workgroups each take a dot at a time.
pub fn group_for_each_dot(group: u32) -> [u32; 3] {
    [DOT_GROUPS * group, 1, 1]
}

impl Scene {
    /// The slot of dot `k`, counted from the oldest.
    pub fn slot(&self, k: u32) -> usize {
        ((self.first + k) % DOT_SLOTS) as usize
    }

    pub fn slots(&self) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let scene = *self;
        (0..self.count).map(move |k| scene.slot(k))
    }

    /// The items of the slots in use, from the oldest.
    pub fn live<'a, T>(&self, items: &'a mut [T]) -> Vec<&'a mut T> {
        let (wrapped, first) = items[..DOT_SLOTS as usize].split_at_mut(self.first as usize);
        first.iter_mut().chain(wrapped).take(self.count as usize).collect()
    }

    pub fn motion_at(&self, grid: &Grid, place: Vec2) -> Vec2 {
        let terms = grid.motion_terms(place);
        self.shift + self.per_x * terms.y + self.per_y * terms.z
    }
}

impl Grid {
    #[inline(always)]
    pub(super) fn last_pixel(&self) -> Vec2 {
        vec2(self.width as f32, self.height as f32) - 1.0
    }

    #[inline(always)]
    pub(super) fn margin(&self, place: Vec2) -> f32 {
        place.min(self.last_pixel() - place).min_element()
    }

    pub(super) fn motion_terms(&self, place: Vec2) -> Vec3 {
        let centred = (place - 0.5 * self.last_pixel()) / MOTION_UNIT;
        vec3(1.0, centred.x, centred.y)
    }
}

impl Blob {
    pub fn round(place: Vec2, size: f32, peak: f32) -> Self {
        Self { place, variance: Vec2::splat(size), covariance: 0.0, peak }
    }

    #[inline(always)]
    pub(super) fn size(&self) -> f32 {
        0.5 * self.variance.element_sum()
    }

    #[inline(always)]
    fn determinant(&self) -> f32 {
        self.variance.element_product() - self.covariance * self.covariance
    }

    pub(super) fn area(&self) -> f32 {
        std::f32::consts::PI * self.determinant().sqrt()
    }

    #[inline(always)]
    pub(super) fn precision(&self) -> Vec3 {
        vec3(self.variance.y, self.variance.x, -2.0 * self.covariance) / self.determinant()
    }

    /// How far so many standard deviations go along each axis.
    #[inline(always)]
    pub(super) fn reach(&self, deviations: f32) -> Vec2 {
        deviations * vec2(self.variance.x.sqrt(), self.variance.y.sqrt())
    }
}

#[inline(always)]
pub fn products(v: Vec2) -> Vec3 {
    (v * v).extend(v.x * v.y)
}

pub fn response_to(size: f32) -> f32 {
    size / (size + 2.75) - size / (size + 0.75) * (-17.0 / (size + 0.75)).exp()
}

/// A blob's profile down 16 columns. A Gaussian's ratio from row to row changes by a constant factor.
pub struct Profile<S: Simd> {
    value: Floats<S>,
    ratio: Floats<S>,
    factor: f32,
}

/// Rows that a [`Profile`] may go on for. In these, no value that starts too small for a float grows to matter.
pub const PROFILE_ROWS: usize = 16;

impl<S: Simd> Profile<S> {
    /// Starts `dy` below the middle of a blob with this precision, and this `exp(-precision.y)`.
    #[inline(always)]
    pub fn new(precision: Vec3, factor: f32, dx: Floats<S>, dy: f32) -> Self {
        let Vec3 { x: xx, y: yy, z: xy } = -0.5 * precision;
        let value = exp(dx.mul_add(dx.mul_add(xx, xy * dy), yy * dy * dy));
        Self { value, ratio: exp(dx.mul_add(xy, yy * (2.0 * dy + 1.0))), factor }
    }

    #[inline(always)]
    pub fn next_row(&mut self) -> Floats<S> {
        let value = self.value;
        (self.value, self.ratio) = (value * self.ratio, self.ratio * self.factor);
        value
    }
}

/// Within 3e-7 of the value, for powers from -80 to 80. Beyond them it is 0, or stays as at 80.
#[inline(always)]
fn exp<S: Simd>(power: Floats<S>) -> Floats<S> {
    use std::f32::consts::{LN_2, LOG2_E};
    /// Adding this rounds, and leaves the integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let octaves = power.max(-80.0).min(80.0) * LOG2_E;
    let rounded = octaves + ROUNDER;
    let rest = (octaves - (rounded - ROUNDER)) * LN_2;
    let mut sum = power.simd.float(1.0 / 720.0);
    for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        sum = sum.mul_add(rest, term);
    }
    let value = (sum.bitcast::<Ints<S>>() + (rounded.bitcast::<Ints<S>>() << 23)).bitcast();
    power.simd_gt(-80.0).select(value, power.simd.float(0.0))
}
