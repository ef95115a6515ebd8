//! The image of a circle.

use std::f64::consts::TAU;

use nalgebra::{Matrix2, Matrix5, Vector5, matrix, vector};

use super::Point;

#[derive(Clone, Copy, Debug)]
pub struct Ellipse {
    pub centre: Point,
    /// Symmetric. It takes the unit circle to the outline.
    pub shape: Matrix2<f64>,
}

/// So many points, evenly around the unit circle.
pub fn unit_circle(count: usize) -> impl Iterator<Item = Point> {
    let (sin, cos) = (TAU / count as f64).sin_cos();
    std::iter::successors(Some(Point::x()), move |at| Some(vector![cos * at.x - sin * at.y, sin * at.x + cos * at.y]))
        .take(count)
}

impl Ellipse {
    /// From the square of its shape, which is four times the covariance of its inside.
    pub fn from_square(centre: Point, square: Matrix2<f64>) -> Option<Self> {
        let root = square.determinant().sqrt();
        let shape = (square + Matrix2::identity() * root) / (square.trace() + 2.0 * root).sqrt();
        (root > 0.0 && shape.trace() > 0.0).then_some(Self { centre, shape })
    }

    /// The least-squares ellipse through points that lie around `inside`.
    pub fn through(points: &[Point], inside: Point) -> Option<Self> {
        let (mut normal, mut sum) = (Matrix5::zeros(), Vector5::zeros());
        for point in points {
            let [x, y] = (point - inside).into();
            let terms = vector![x * x, 2.0 * x * y, y * y, 2.0 * x, 2.0 * y];
            normal += terms * terms.transpose();
            sum += terms;
        }
        let [a, b, c, d, e] = normal.cholesky()?.solve(&sum).into();
        let inverse = matrix![a, b; b, c].try_inverse()?;
        let offset = -inverse * vector![d, e];
        Self::from_square(inside + offset, inverse * (1.0 - offset.dot(&vector![d, e])))
    }

    /// That of the circle with the same area.
    pub fn radius(&self) -> f64 {
        self.shape.determinant().sqrt()
    }

    /// How far out a point lies: 0 at the centre, and 1 on the outline.
    pub fn reach_of(&self, point: Point) -> f64 {
        self.shape.try_inverse().map_or(f64::INFINITY, |inverse| (inverse * (point - self.centre)).norm())
    }

    /// Whether they could be neighbours on one board.
    pub fn is_like(&self, other: &Self) -> bool {
        (0.3..3.3).contains(&(self.shape.determinant() / other.shape.determinant()))
    }
}
