//! A pinhole camera with OpenCV's five-term distortion, and its YAML file.

use std::path::Path;

use nalgebra::{Matrix2, Vector2, matrix, vector};
use serde::{Deserialize, Serialize};
use yaml_rust2::{Yaml, YamlLoader};

use crate::error::{bad_input, require};
use crate::io::Draft;
use crate::{Error, Result, Size};

/// Where a camera images each direction. It looks along z, with x to the right and y down.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Camera {
    /// The size of the pictures that it was calibrated on, where known.
    #[serde(skip)]
    pub size: Option<Size>,
    /// fx and fy, in pixels.
    pub focal: [f64; 2],
    /// cx and cy. The centre of the top-left pixel is (0, 0).
    pub centre: [f64; 2],
    /// k1, k2, p1, p2 and k3, as in OpenCV.
    pub distortion: [f64; 5],
}

impl Camera {
    /// Degrees across the longer side of a typical camera.
    pub(crate) const TYPICAL_VIEW: f64 = 24.0;

    /// The camera to assume where none was calibrated: square pixels, centred, and with no distortion.
    #[doc(hidden)]
    pub fn typical(size: Size) -> Self {
        let sides = [size.width, size.height].map(f64::from);
        let focal = sides[0].max(sides[1]) / 2.0 / (Self::TYPICAL_VIEW / 2.0).to_radians().tan();
        Self { size: Some(size), focal: [focal; 2], centre: sides.map(|side| (side - 1.0) / 2.0), distortion: [0.0; 5] }
    }

    /// Reads OpenCV's YAML, or the same keys as ROS writes them.
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(Error::reading(path))?;
        Self::parse(&String::from_utf8_lossy(&bytes)).map_err(|cause| {
            bad_input!("can't use {path:?} as a camera: {cause}; make one with spikeglow calibrate camera")
        })
    }

    /// Fails if it can't be the camera of frames of this size.
    pub(crate) fn check_fits(&self, size: Size) -> Result<()> {
        const FIX: &str = "calibrate on pictures of the video's size";
        let ([x, y], own) = (self.centre, self.size.unwrap_or(size));
        require!(own == size, "the camera is for {own}, and the video is {size}; {FIX}");
        let is_inside = (-0.5..size.width.into()).contains(&x) && (-0.5..size.height.into()).contains(&y);
        require!(is_inside, "the camera's centre, ({x:.0}, {y:.0}), is outside a video of {size}; {FIX}");
        Ok(())
    }

    /// Writes OpenCV's YAML.
    pub fn save(&self, path: &Path) -> Result<()> {
        let (&[fx, fy], &[cx, cy]) = (&self.focal, &self.centre);
        let matrix = |key: &str, rows: usize, data: &[f64]| {
            let columns = data.len() / rows;
            format!("{key}: !!opencv-matrix\n   rows: {rows}\n   cols: {columns}\n   dt: d\n   data: {data:?}\n")
        };
        let size = self.size.map(|size| format!("image_width: {}\nimage_height: {}\n", size.width, size.height));
        let parts = [
            // Every version of OpenCV reads this heading.
            "%YAML:1.0\n---\n".into(),
            size.unwrap_or_default(),
            matrix("camera_matrix", 3, &[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0]),
            matrix("distortion_coefficients", 1, &self.distortion),
        ];
        Draft::save(path, parts.concat().as_bytes())
    }

    /// The pixel that shows a point in front of the camera.
    pub fn project(&self, [x, y, z]: [f64; 3]) -> [f64; 2] {
        let distorted = self.distort(vector![x / z, y / z]);
        [0, 1].map(|axis| self.focal[axis] * distorted[axis] + self.centre[axis])
    }

    /// The point at z = 1 that a pixel shows. Where the distortion folds back before that pixel, the nearest one.
    pub fn ray(&self, pixel: [f64; 2]) -> [f64; 3] {
        let target = Vector2::from_fn(|axis, _| (pixel[axis] - self.centre[axis]) / self.focal[axis]);
        // Newton's method. It sets out from the axis and shortens its steps, so as to stay on this side of a fold.
        let (mut point, mut miss) = (Vector2::zeros(), target);
        for _ in 0..50 {
            let step = self.stretch(point).try_inverse().unwrap_or_default() * miss;
            let mut trials = (0..12).map(|halvings| point + step * 0.5f64.powi(halvings));
            let is_better =
                |trial: &_| (target - self.distort(*trial)).norm() < miss.norm() && self.is_unfolded(*trial);
            let Some(better) = trials.find(is_better) else { break };
            (point, miss) = (better, target - self.distort(better));
            if miss.norm() < 1e-12 {
                break;
            }
        }
        [point.x, point.y, 1.0]
    }

    /// The same camera with no distortion.
    pub(super) fn pinhole(&self) -> Self {
        Self { distortion: [0.0; 5], ..*self }
    }

    /// Whether the lens keeps the order of points near this one of the plane z = 1.
    pub(super) fn is_unfolded(&self, point: Vector2<f64>) -> bool {
        let stretch = self.stretch(point);
        stretch.determinant().min(stretch.trace()) > 0.0
    }

    /// Where the lens moves a point of the plane z = 1.
    pub(super) fn distort(&self, point: Vector2<f64>) -> Vector2<f64> {
        let ([k1, k2, p1, p2, k3], [x, y], r2) = (self.distortion, point.into(), point.norm_squared());
        point * (1.0 + r2 * (k1 + r2 * (k2 + r2 * k3)))
            + vector![2.0 * p1 * x * y + p2 * (r2 + 2.0 * x * x), p1 * (r2 + 2.0 * y * y) + 2.0 * p2 * x * y]
    }

    /// The derivative of [`Self::distort`].
    pub(super) fn stretch(&self, point: Vector2<f64>) -> Matrix2<f64> {
        let ([k1, k2, p1, p2, k3], [x, y], r2) = (self.distortion, point.into(), point.norm_squared());
        let (radial, slope) = (1.0 + r2 * (k1 + r2 * (k2 + r2 * k3)), k1 + r2 * (2.0 * k2 + 3.0 * r2 * k3));
        let shear = 2.0 * (p1 * x + p2 * y);
        point * point.transpose() * (2.0 * slope)
            + matrix![radial + 2.0 * p1 * y + 6.0 * p2 * x, shear; shear, radial + 6.0 * p1 * y + 2.0 * p2 * x]
    }

    fn parse(text: &str) -> Result<Self> {
        // `%YAML:1.0` is not YAML. A blank line in its place keeps the parser's line numbers right.
        let lines = text.trim_start_matches('\u{feff}').lines();
        let lines: Vec<_> = lines.map(|line| if line.starts_with("%YAML") { "" } else { line }).collect();
        let documents = YamlLoader::load_from_str(&lines.join("\n")).map_err(|cause| bad_input!("{cause}"))?;
        let yaml = documents.first().unwrap_or(&Yaml::Null);
        let list = |key: &str| numbers(&yaml[key]).ok_or_else(|| bad_input!("it has no numbers under {key}"));

        let [fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0] = list("camera_matrix")?[..] else {
            return Err(bad_input!("its camera_matrix is not [fx, 0, cx, 0, fy, cy, 0, 0, 1]"));
        };
        require!(fx > 0.0 && fy > 0.0, "its focal lengths are not positive");
        let is_fisheye = matches!(yaml["distortion_model"].as_str(), Some("equidistant" | "fisheye"));
        require!(!is_fisheye && yaml["fisheye_model"].as_i64() != Some(1), "it has a fisheye lens model");
        let terms = list("distortion_coefficients")?;
        require!(terms.len() >= 4, "it has {} distortion coefficients, and not 4 or 5", terms.len());
        require!(
            terms.iter().skip(5).all(|&term| term == 0.0),
            "it has {} distortion coefficients, and only k1, k2, p1, p2 and k3 are supported",
            terms.len()
        );
        let side = |key: &str| Some(*numbers(&yaml[key])?.first()? as u64);
        let size = side("image_width").zip(side("image_height")).map(|(width, height)| Size::new(width, height));
        let distortion = std::array::from_fn(|index| terms.get(index).copied().unwrap_or_default());
        Ok(Self { size: size.transpose()?, focal: [fx, fy], centre: [cx, cy], distortion })
    }
}

/// The finite numbers of a scalar, of nested lists, or of a matrix that keeps them under `data`.
fn numbers(yaml: &Yaml) -> Option<Vec<f64>> {
    match yaml {
        Yaml::Hash(_) => numbers(&yaml["data"]),
        Yaml::Array(items) => items.iter().map(numbers).collect::<Option<Vec<_>>>().map(|parts| parts.concat()),
        Yaml::Integer(number) => Some(vec![*number as f64]),
        _ => yaml.as_f64().filter(|number| number.is_finite()).map(|number| vec![number]),
    }
}
