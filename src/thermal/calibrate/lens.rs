//! From boards' marks to a camera: where to start, which views and terms to keep, and when to refuse.

use super::adjust::Adjustment;
use super::ellipse::{Ellipse, unit_circle};
use super::grid::Mark;
use super::pose::{Pair, Pose};
use super::{Point, homography, median, rms};
use crate::error::{bad_input, require};
use crate::thermal::Camera;
use crate::{Result, Size};

pub const FEWEST_VIEWS: usize = 3;

/// Which point of a circle's image stands for its centre.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Centres {
    /// The centre of the ellipse, which gives results like OpenCV's
    #[default]
    Ellipse,
    /// That, corrected for perspective and distortion. It matters for large circles close to a wide lens
    Corrected,
}

pub struct Lens {
    pub camera: Camera,
    /// The standard errors of fx, fy, cx and cy.
    pub errors: [f64; 4],
    /// One for each board, or nothing for one that was dropped.
    pub boards: Vec<Option<FittedBoard>>,
}

pub struct FittedBoard {
    /// From the camera to its middle.
    pub distance: f64,
    /// From where the camera puts each mark to where it was seen.
    pub residuals: Vec<Point>,
}

impl Lens {
    pub fn fit(size: Size, boards: &[&[Mark]], centres: Centres) -> Result<Self> {
        let pairs_of = |board: usize| boards[board].iter().map(|(place, image)| (*place, image.centre)).collect();
        let mut kept: Vec<usize> = (0..boards.len()).filter(|&board| is_in_order(boards[board])).collect();
        let mut views: Vec<Vec<Pair>> = kept.iter().copied().map(pairs_of).collect();
        let vague = || {
            bad_input!(
                "these views don't fix the focal length; add some in which the board is near, and tilted by 30 degrees in different directions"
            )
        };
        let (mut camera, mut corrections_left) = (None, if centres == Centres::Corrected { 2 } else { 0 });
        let fit = loop {
            require!(
                kept.len() >= FEWEST_VIEWS,
                "only {} views fit a flat grid, and it takes {FEWEST_VIEWS}; check --grid, and that the board is flat",
                kept.len()
            );
            let fit = camera
                .or_else(|| first_guess(size, &views))
                .and_then(|start| simplest_fit(start, &views))
                .ok_or_else(vague)?;
            camera = Some(fit.camera);

            let misses: Vec<f64> = fit.costs().map(|cost| (cost / views[0].len() as f64).sqrt()).collect();
            // A bad view drags the others along, so only the worst go in one round.
            let worst = misses.iter().copied().fold(0.0, f64::max);
            let limit = (5.0 * median(misses.iter().copied())).max(1.0).max(0.5 * worst);
            if worst > limit {
                let good = (0..kept.len()).filter(|&view| misses[view] <= limit);
                (kept, views) = good.map(|view| (kept[view], views[view].clone())).unzip();
            } else if corrections_left > 0 {
                let posed = kept.iter().zip(&fit.poses);
                views = posed.map(|(&board, pose)| true_centres(&fit.camera, pose, boards[board])).collect();
                corrections_left -= 1;
            } else {
                break fit;
            }
        };

        let mut fitted: Vec<_> = boards.iter().map(|_| None).collect();
        for ((&board, pose), pairs) in kept.iter().zip(&fit.poses).zip(&views) {
            let middle = pairs.iter().map(|pair| pair.0).sum::<Point>() / pairs.len() as f64;
            let residuals = pairs.iter().map(|&(place, pixel)| pixel - pose.pixel(&fit.camera, place)).collect();
            fitted[board] = Some(FittedBoard { distance: pose.locate(middle).norm(), residuals });
        }
        let residual = rms(fitted.iter().flatten().flat_map(|board| &board.residuals).map(Point::norm));
        require!(
            residual < f64::from(size.width.max(size.height).max(640)) / 400.0,
            "no one camera fits these views, as {residual:.1} px RMS is left; use a flat board with equal pitches, and hold the focus"
        );
        let (camera, errors) = (fit.camera, fit.errors().ok_or_else(vague)?);
        let is_sharp = (0..2).all(|axis| errors[axis] < 0.02 * camera.focal[axis]);
        if !(is_sharp && widest_angle(&fit.poses) > 8f64.to_radians()) {
            return Err(vague());
        }
        Ok(Self { camera, errors, boards: fitted })
    }
}

/// Whether the marks are near enough to a plane's image that a lens can explain the rest.
fn is_in_order(marks: &[Mark]) -> bool {
    let pairs = marks.iter().map(|(place, image)| (image.centre, *place));
    let middle = marks.iter().map(|mark| mark.0).sum::<Point>() / marks.len() as f64;
    homography::fit(pairs.clone()).is_some_and(|map| {
        let miss = rms(pairs.map(|(pixel, place)| (homography::apply(&map, pixel) - place).norm()));
        miss < 0.15 * rms(marks.iter().map(|mark| (mark.0 - middle).norm()))
    })
}

/// The best of a few focal lengths, from a wide lens to a long one, fitted to some of the views.
fn first_guess(size: Size, views: &[Vec<Pair>]) -> Option<Camera> {
    let some: Vec<_> = views.iter().step_by(views.len().div_ceil(24)).cloned().collect();
    let centre = [size.width, size.height].map(|side| f64::from(side - 1) / 2.0);
    let guesses = [0.6, 1.2, 2.4, 4.8].into_iter().filter_map(|widths| {
        let focal = [widths * f64::from(size.width.max(size.height)); 2];
        Adjustment::new(Camera { size: Some(size), focal, centre, distortion: [0.0; 5] }, &some)
    });
    Some(guesses.min_by(|a, b| a.information().total_cmp(&b.information()))?.fitted(3).fitted(6).camera)
}

/// Leaves out k3, then p1 and p2, then k2, unless the data bear them out. They would run wild where no board was.
fn simplest_fit(start: Camera, views: &[Vec<Pair>]) -> Option<Adjustment<'_>> {
    // A rough camera can tilt a board the wrong way, so poses are found afresh with a good one.
    let good = Adjustment::new(start, views)?.fitted(9).camera;
    let full = Adjustment::new(good, views)?.fitted(9);
    let simpler = [8, 6, 5].map(|free| {
        let mut fit = full.clone();
        fit.camera.distortion[free - 4..].fill(0.0);
        fit.fitted(free)
    });
    simpler.into_iter().chain([full]).min_by(|a, b| a.information().total_cmp(&b.information()))
}

/// The images of the circles' centres. Perspective and distortion set them off the centres of their ellipses.
fn true_centres(camera: &Camera, pose: &Pose, marks: &[Mark]) -> Vec<Pair> {
    let image_of = |place: Point, radius: f64| {
        let outline: Vec<_> = unit_circle(12).map(|spoke| pose.pixel(camera, place + spoke * radius)).collect();
        Ellipse::through(&outline, pose.pixel(camera, place))
    };
    let probe = 0.1 * (marks[0].0 - marks[1].0).norm().min(0.01 * pose.shift.norm());
    let radius =
        median(marks.iter().filter_map(|(at, seen)| Some(probe * seen.radius() / image_of(*at, probe)?.radius())));
    let corrected = marks.iter().map(|&(place, seen)| {
        let offset = image_of(place, radius).map(|image| image.centre - pose.pixel(camera, place));
        (place, seen.centre - offset.unwrap_or_default())
    });
    corrected.collect()
}

/// About the widest angle between two boards. Parallel ones say no more of the focal length than one does.
fn widest_angle(poses: &[Pose]) -> f64 {
    let angle = |a: &Pose, b: &Pose| a.turn.matrix().column(2).dot(&b.turn.matrix().column(2)).abs().min(1.0).acos();
    let farthest = poses.iter().max_by(|a, b| angle(a, &poses[0]).total_cmp(&angle(b, &poses[0]))).unwrap_or(&poses[0]);
    poses.iter().map(|pose| angle(pose, farthest)).fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use nalgebra::{Matrix2, Rotation3, vector};

    use super::*;

    #[test]
    fn views_in_a_wrong_order_are_dropped_and_leave_no_trace() {
        let size = Size::new(640, 512).unwrap();
        let distortion = [-0.3, 0.1, 0.002, -0.001, 0.0];
        let camera = Camera { size: Some(size), focal: [500.0, 505.0], centre: [310.0, 260.0], distortion };
        let board = |view: u32| {
            let (sin, cos) = f64::from(view).sin_cos();
            let turn = Rotation3::new(vector![0.5 * sin, 0.5 * cos, 0.1]);
            let pose = Pose { turn, shift: vector![2.0 * cos - 3.0, 2.0 * sin - 2.0, 11.0] };
            let places = (0..35).map(|index| vector![f64::from(index % 7), f64::from(index / 7)]);
            let mark = |at| (at, Ellipse { centre: pose.pixel(&camera, at), shape: Matrix2::identity() * 0.01 });
            places.map(mark).collect::<Vec<Mark>>()
        };
        let mut boards: Vec<_> = (0..10).map(board).collect();
        for (view, a, b) in [(2, 0, 34), (6, 16, 17)] {
            (boards[view][a].0, boards[view][b].0) = (boards[view][b].0, boards[view][a].0);
        }
        let lens = Lens::fit(size, &boards.iter().map(Vec::as_slice).collect::<Vec<_>>(), Centres::Ellipse).unwrap();
        assert!((0..10).filter(|&view| lens.boards[view].is_none()).eq([2, 6]));
        assert!((lens.camera.focal[0] - 500.0).abs() < 0.01 && (lens.camera.distortion[2] - 0.002).abs() < 1e-5);
    }
}
