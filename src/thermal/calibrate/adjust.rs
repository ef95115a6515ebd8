//! Least squares over a camera's parameters and the boards' poses.
//!
//! Each pose is solved by itself for the camera on trial, and projected out of the derivatives. The optimiser then sees
//! nine unknowns at most, so the work grows in step with the views, and not with their cube.

use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{DMatrix, DVector, Dyn, Matrix2, Matrix6, Owned, SMatrix, matrix, stack};
use rayon::prelude::*;

use super::Point;
use super::pose::{Pair, Pose};
use crate::thermal::Camera;

/// A camera's parameters, with those that need the least data first.
fn parameters(camera: &mut Camera) -> [&mut f64; 9] {
    let Camera { focal: [fx, fy], centre: [cx, cy], distortion: [k1, k2, p1, p2, k3], .. } = camera;
    [fx, fy, k1, cx, cy, k2, p1, p2, k3]
}

/// The derivative of a pixel by the [`parameters`], for a point of the plane z = 1.
#[expect(clippy::toplevel_ref_arg, reason = "it is inside `stack!`")]
fn slope(camera: &Camera, flat: Point) -> SMatrix<f64, 2, 9> {
    let (focal, [x, y], r2) = (Matrix2::from_diagonal(&camera.focal.into()), flat.into(), flat.norm_squared());
    let k1 = focal * flat * r2;
    let tangential = focal * matrix![2.0 * x * y, r2 + 2.0 * x * x; r2 + 2.0 * y * y, 2.0 * x * y];
    stack![Matrix2::from_diagonal(&camera.distort(flat)), k1, Matrix2::identity(), k1 * r2, tangential, k1 * (r2 * r2)]
}

/// A camera, and each view's best pose before it.
#[derive(Clone)]
pub struct Adjustment<'a> {
    pub camera: Camera,
    pub poses: Vec<Pose>,
    views: &'a [Vec<Pair>],
    /// How many of the [`parameters`] are fitted.
    free: usize,
    /// The lowest cost so far, and its poses. Trials start from them, so that a wild one leaves no trace.
    best: (f64, Vec<Pose>),
}

impl<'a> Adjustment<'a> {
    pub fn new(camera: Camera, views: &'a [Vec<Pair>]) -> Option<Self> {
        let poses: Vec<_> = views.par_iter().map(|pairs| Pose::estimate(&camera, pairs)).collect::<Option<_>>()?;
        Some(Self { camera, best: (f64::INFINITY, poses.clone()), poses, views, free: 0 })
    }

    /// Fits so many of the [`parameters`], and holds the rest.
    pub fn fitted(self, free: usize) -> Self {
        let mut start = Self { free, best: (f64::INFINITY, self.poses.clone()), ..self };
        start.set_params(&start.params());
        LevenbergMarquardt::new().with_ftol(1e-5).with_patience(10).minimize(start).0
    }

    /// Each view's sum of squared residuals.
    pub fn costs(&self) -> impl Iterator<Item = f64> {
        self.poses.iter().zip(self.views).map(|(pose, pairs)| pose.cost(&self.camera, pairs))
    }

    fn equations(&self) -> usize {
        self.views.iter().map(|pairs| 2 * pairs.len()).sum()
    }

    /// The Bayesian information criterion, which is lower for a better use of parameters.
    pub fn information(&self) -> f64 {
        let equations = self.equations() as f64;
        equations * self.costs().sum::<f64>().ln() + self.free as f64 * equations.ln()
    }

    /// The standard errors of fx, fy, cx and cy.
    pub fn errors(&self) -> Option<[f64; 4]> {
        let variance = self.costs().sum::<f64>() / (self.equations() - self.free - 6 * self.views.len()) as f64;
        let slopes = self.jacobian()?;
        let inverse = slopes.tr_mul(&slopes).cholesky()?.inverse();
        Some([0, 1, 3, 4].map(|index| (variance * inverse[(index, index)]).sqrt()))
    }
}

impl LeastSquaresProblem<f64, Dyn, Dyn> for Adjustment<'_> {
    type ParameterStorage = Owned<f64, Dyn>;
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;

    fn set_params(&mut self, values: &DVector<f64>) {
        parameters(&mut self.camera).into_iter().zip(values).for_each(|(parameter, value)| *parameter = *value);
        let starts = self.best.1.par_iter().zip(self.views);
        self.poses = starts.map(|(pose, pairs)| pose.refined(&self.camera, pairs)).collect();
        let cost = self.costs().sum();
        if cost < self.best.0 {
            self.best = (cost, self.poses.clone());
        }
    }

    fn params(&self) -> DVector<f64> {
        DVector::from_column_slice(&parameters(&mut { self.camera }).map(|parameter| *parameter)[..self.free])
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        let misses = self.poses.iter().zip(self.views).flat_map(|(pose, pairs)| {
            pairs.iter().flat_map(|&(place, pixel)| <[f64; 2]>::from(pose.pixel(&self.camera, place) - pixel))
        });
        Some(DVector::from_iterator(self.equations(), misses))
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        let (mut jacobian, mut row) = (DMatrix::zeros(self.equations(), 9), 0);
        for (pose, pairs) in self.poses.iter().zip(self.views) {
            let slopes = pairs.iter().map(|&(place, _)| {
                let point = pose.locate(place);
                (pose.slope(&self.camera, place), slope(&self.camera, point.xy() / point.z))
            });
            let slopes: Vec<_> = slopes.collect();
            let normal: Matrix6<f64> = slopes.iter().map(|(by_pose, _)| by_pose.tr_mul(by_pose)).sum();
            let shared: SMatrix<f64, 6, 9> = slopes.iter().map(|(by_pose, by_camera)| by_pose.tr_mul(by_camera)).sum();
            let absorbed = normal.cholesky()?.solve(&shared);
            for (by_pose, by_camera) in slopes {
                jacobian.fixed_view_mut::<2, 9>(row, 0).copy_from(&(by_camera - by_pose * absorbed));
                row += 2;
            }
        }
        Some(jacobian.resize_horizontally(self.free, 0.0))
    }
}
