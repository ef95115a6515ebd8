//! The map between two planes that a pinhole makes.

use nalgebra::{Matrix3, SMatrix, SVector, vector};

use super::Point;

pub fn apply(homography: &Matrix3<f64>, point: Point) -> Point {
    let mapped = homography * point.push(1.0);
    mapped.xy() / mapped.z
}

/// The least-squares homography from the first point of each pair to the second. Its third row is positive on them.
/// Where the pairs leave perspective open, as three do, it is affine.
pub fn fit(pairs: impl Iterator<Item = (Point, Point)> + Clone) -> Option<Matrix3<f64>> {
    let (from, to) = (normaliser(pairs.clone().map(|pair| pair.0)), normaliser(pairs.clone().map(|pair| pair.1)));
    // With both sets centred, the last entry is far from 0, and can be held at 1.
    let (mut normal, mut sum) = (SMatrix::<f64, 8, 8>::zeros(), SVector::<f64, 8>::zeros());
    for (source, target) in pairs {
        let ([x, y], [u, v]) = (apply(&from, source).into(), apply(&to, target).into());
        let rows = [[x, y, 1.0, 0.0, 0.0, 0.0, -u * x, -u * y], [0.0, 0.0, 0.0, x, y, 1.0, -v * x, -v * y]];
        for (row, value) in rows.into_iter().map(SVector::from).zip([u, v]) {
            normal.syger(1.0, &row, &row, 1.0);
            sum += row * value;
        }
    }
    [6, 7].into_iter().for_each(|perspective| normal[(perspective, perspective)] += 1e-9);
    let entries = normal.cholesky()?.solve(&sum).push(1.0);
    let homography = to.try_inverse()? * Matrix3::from_row_slice(entries.as_slice()) * from;
    homography.iter().all(|entry| entry.is_finite()).then_some(homography)
}

/// Moves points to a mean of 0 and a spread of 1.
fn normaliser(points: impl Iterator<Item = Point> + Clone) -> Matrix3<f64> {
    let count = points.clone().count() as f64;
    let mean = points.clone().sum::<Point>() / count;
    let scale = (count / points.map(|point| (point - mean).norm_squared()).sum::<f64>()).sqrt();
    Matrix3::from_columns(&[vector![scale, 0.0, 0.0], vector![0.0, scale, 0.0], (-mean * scale).push(1.0)])
}
