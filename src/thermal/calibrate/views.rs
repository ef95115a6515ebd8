//! Calibrates a camera from picture files, and says what became of each.

use std::path::{Path, PathBuf};

use image::{DynamicImage, GrayImage};
use rayon::prelude::*;

use super::grid::{Grid, Mark};
use super::lens::{Centres, FEWEST_VIEWS, Lens};
use super::plane::Plane;
use super::{Point, commonest, contact_sheet, rms};
use crate::error::{bad_input, require};
use crate::io::read_picture;
use crate::thermal::Camera;
use crate::{Result, Size};

/// A camera, and how well it fits the pictures that it was measured from.
pub struct CameraFit {
    /// The result.
    pub camera: Camera,
    /// The standard errors of fx, fy, cx and cy, in pixels.
    pub errors: [f64; 4],
    /// The root mean square of the distance between a circle and its prediction, in pixels.
    pub residual: f64,
    /// One for each picture.
    pub(crate) views: Vec<View>,
}

/// A picture of the board.
pub struct View {
    /// Its file.
    pub path: PathBuf,
    /// What became of it.
    pub outcome: Outcome,
    pub(super) thumbnail: GrayImage,
    pub(super) marks: Vec<Mark>,
    pub(super) residuals: Vec<Point>,
}

/// What became of a [`View`].
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// It is part of the fit.
    Used {
        /// As in [`CameraFit::residual`].
        residual: f64,
        /// From the camera to the middle of the board, in the pitch's unit.
        distance: f64,
    },
    /// Its circles are wrongly ordered or misplaced.
    Dropped,
    /// It doesn't show the whole grid.
    NoGrid {
        /// How many circles its largest regular pattern has.
        circles: usize,
    },
    /// It can't be read, or differs in size from most others. This says which.
    Skipped(String),
}

impl View {
    fn read(path: &Path, grid: Grid) -> (Option<Size>, Self) {
        let (thumbnail, marks, residuals) = Default::default();
        let mut view = Self { path: path.into(), outcome: Outcome::Dropped, thumbnail, marks, residuals };
        let (size, picture) = match read_picture(path).and_then(|picture| Ok((Size::of(&picture)?, picture))) {
            Ok(read) => read,
            Err(error) => return (None, Self { outcome: Outcome::Skipped(error.to_string()), ..view }),
        };
        let values = picture.to_luma32f().into_raw();
        let plane = Plane { width: size.width as usize, height: size.height as usize, values };
        let pyramid = plane.despeckled().pyramid(48);
        view.thumbnail = contact_sheet::thumbnail(&pyramid);
        match grid.find(&pyramid) {
            Ok(marks) => view.marks = marks,
            Err(circles) => view.outcome = Outcome::NoGrid { circles },
        }
        (Some(size), view)
    }
}

/// What to do where too few views show the grid.
fn advice_on(views: &[View]) -> String {
    let counts = views.iter().filter_map(|view| match view.outcome {
        Outcome::NoGrid { circles } => Some(circles),
        _ => None,
    });
    let is_usual =
        |count: &usize| *count >= 9 && 2 * counts.clone().filter(|other| other == count).count() > views.len();
    match commonest(counts.clone()).filter(is_usual) {
        Some(count) => format!("check --grid, as most show {count} circles"),
        None => "check --grid, and add views of the whole board".into(),
    }
}

impl CameraFit {
    /// Finds the grid in each picture, calling `on_picture` after it, and fits the camera. Refuses views that don't
    /// fix the focal length to 2%.
    pub fn measure(pictures: &[PathBuf], grid: Grid, centres: Centres, on_picture: impl Fn() + Sync) -> Result<Self> {
        let read = pictures.par_iter().map(|path| View::read(path, grid)).inspect(|_| on_picture());
        let (sizes, mut views): (Vec<_>, Vec<_>) = read.unzip();
        let Some(size) = commonest(sizes.iter().flatten().copied()) else {
            return Err(match views.first().map(|view| &view.outcome) {
                Some(Outcome::Skipped(cause)) => bad_input!("{cause}"),
                _ => bad_input!("there are no pictures; give a folder of PNG, TIFF, PGM, JPEG or BMP files"),
            });
        };
        for (view, own) in views.iter_mut().zip(sizes) {
            if let Some(own) = own.filter(|own| *own != size) {
                (view.outcome, view.marks) =
                    (Outcome::Skipped(format!("it is {own}, and most are {size}")), Vec::new());
            }
        }

        let advice = advice_on(&views);
        let mut found: Vec<&mut View> = views.iter_mut().filter(|view| !view.marks.is_empty()).collect();
        require!(
            found.len() >= FEWEST_VIEWS,
            "a whole {} grid shows in {} of {} pictures, and it takes {FEWEST_VIEWS}; {advice}",
            grid.circles,
            found.len(),
            pictures.len()
        );
        let lens = Lens::fit(size, &found.iter().map(|view| &view.marks[..]).collect::<Vec<_>>(), centres)?;
        for (view, board) in found.iter_mut().zip(lens.boards) {
            let Some(board) = board else { continue };
            let residual = rms(board.residuals.iter().map(Point::norm));
            (view.outcome, view.residuals) = (Outcome::Used { residual, distance: board.distance }, board.residuals);
        }
        let residual = rms(views.iter().flat_map(|view| &view.residuals).map(Point::norm));
        Ok(Self { camera: lens.camera, errors: lens.errors, residual, views })
    }

    /// The views side by side, with each circle's outline and residual. Of more than 48, it shows the worst.
    pub(crate) fn picture(&self) -> DynamicImage {
        contact_sheet::draw(self).into()
    }
}
