//! Where a board stands before a known camera.

use nalgebra::{Matrix2, Matrix2x6, Matrix3, Matrix6, Rotation3, Vector3, Vector6, matrix, stack};

use super::{Point, homography};
use crate::thermal::Camera;

/// A place on the board, and the pixel that shows it.
pub type Pair = (Point, Point);

#[derive(Clone, Copy)]
pub struct Pose {
    pub turn: Rotation3<f64>,
    pub shift: Vector3<f64>,
}

impl Pose {
    /// From the homography between the board and the undistorted picture.
    pub fn estimate(camera: &Camera, pairs: &[Pair]) -> Option<Self> {
        let rays: Vec<Pair> =
            pairs.iter().map(|pair| (pair.0, Vector3::from(camera.ray(pair.1.into())).xy())).collect();
        let columns = homography::fit(rays.into_iter())?;
        let [across, down, shift]: [Vector3<f64>; 3] = [0, 1, 2].map(|index| columns.column(index).into());
        // The perpendicular pair nearest to the board's axes has the same two bisectors.
        let [sum, difference] = [1.0, -1.0].map(|sign| (across.normalize() + down.normalize() * sign).normalize());
        let (x, y) = ((sum + difference).normalize(), (sum - difference).normalize());
        let turn = Rotation3::from_matrix_unchecked(Matrix3::from_columns(&[x, y, x.cross(&y)]));
        let pose = Self { turn, shift: shift / (across.norm() * down.norm()).sqrt() };
        let middle = pairs.iter().map(|pair| pair.0).sum::<Point>() / pairs.len() as f64;
        let both = [pose, pose.tilted_the_other_way(middle)].map(|pose| pose.refined(camera, pairs));
        both.into_iter().min_by(|a, b| a.cost(camera, pairs).total_cmp(&b.cost(camera, pairs)))
    }

    /// A distant board looks much the same with its near and far sides exchanged.
    fn tilted_the_other_way(&self, middle: Point) -> Self {
        let mirror = |normal: Vector3<f64>| Matrix3::identity() - normal * normal.transpose() * 2.0;
        let pivot = self.locate(middle);
        let turn = Rotation3::from_matrix_unchecked(mirror(pivot.normalize()) * self.turn * mirror(Vector3::z()));
        Self { turn, shift: pivot - turn * middle.push(0.0) }
    }

    /// A place on the board, in the camera's frame.
    pub fn locate(&self, place: Point) -> Vector3<f64> {
        self.turn * place.push(0.0) + self.shift
    }

    pub fn pixel(&self, camera: &Camera, place: Point) -> Point {
        camera.project(self.locate(place).into()).into()
    }

    /// The sum of the squared residuals.
    pub fn cost(&self, camera: &Camera, pairs: &[Pair]) -> f64 {
        pairs.iter().map(|&(place, pixel)| (self.pixel(camera, place) - pixel).norm_squared()).sum()
    }

    /// The derivative of a place's pixel by a small turn of the board, and by its shift.
    #[expect(clippy::toplevel_ref_arg, reason = "it is inside `stack!`")]
    pub fn slope(&self, camera: &Camera, place: Point) -> Matrix2x6<f64> {
        let point = self.locate(place);
        let flat = point.xy() / point.z;
        let by_point = Matrix2::from_diagonal(&camera.focal.into())
            * camera.stretch(flat)
            * (matrix![1.0, 0.0, -flat.x; 0.0, 1.0, -flat.y] / point.z);
        stack![by_point * (self.shift - point).cross_matrix(), by_point]
    }

    /// Gauss-Newton steps, for as long as they help.
    pub fn refined(mut self, camera: &Camera, pairs: &[Pair]) -> Self {
        let mut cost = self.cost(camera, pairs);
        for _ in 0..20 {
            let (mut normal, mut gradient) = (Matrix6::zeros(), Vector6::zeros());
            for &(place, pixel) in pairs {
                let slope = self.slope(camera, place);
                normal += slope.tr_mul(&slope);
                gradient += slope.tr_mul(&(pixel - self.pixel(camera, place)));
            }
            let Some(step) = normal.cholesky().map(|factors| factors.solve(&gradient)) else { break };
            let is_worthwhile = step.dot(&gradient) > 1e-7 * cost;
            let trials = [1.0, 0.3, 0.1, 0.01].into_iter().take_while(|_| is_worthwhile).map(|length| {
                let turn = Rotation3::new(step.xyz() * length) * self.turn;
                let trial = Self { turn, shift: self.shift + step.fixed_rows::<3>(3) * length };
                (trial, trial.cost(camera, pairs))
            });
            let Some(better) = trials.into_iter().find(|trial| trial.1 < cost) else { break };
            (self, cost) = better;
        }
        self
    }
}
