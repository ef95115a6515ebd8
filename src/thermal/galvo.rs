//! Where the laser's mirrors point, and the file that keeps it.

use std::path::Path;

use nalgebra::{Matrix3, Vector2, Vector3};
use serde::{Deserialize, Serialize};

use super::Camera;
use crate::error::{bad_input, require};
use crate::io::Draft;
use crate::{Error, Result, Size};

const FORMAT: &str = "spikeglow-galvo";
const VERSION: u32 = 1;

/// The map between two mirrors' volts and the camera's pixels, for a plane at the working distance.
#[derive(Clone, Debug, PartialEq)]
pub struct Galvo {
    size: Size,
    camera: Option<Camera>,
    /// From volts to undistorted pixels. Its third row is positive in front of the camera.
    homography: Matrix3<f64>,
    range: [[f64; 2]; 2],
}

#[derive(Serialize, Deserialize)]
struct File {
    format: String,
    version: u32,
    width: u64,
    height: u64,
    lowest_volts: [f64; 2],
    highest_volts: [f64; 2],
    /// Row by row.
    homography: [[f64; 3]; 3],
    camera: Option<Camera>,
}

impl Galvo {
    pub(super) fn new(size: Size, camera: Option<Camera>, homography: Matrix3<f64>, range: [[f64; 2]; 2]) -> Self {
        Self { size, camera: camera.map(|camera| Camera { size: Some(size), ..camera }), homography, range }
    }

    /// Reads the file that `spikeglow calibrate galvo` wrote.
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(Error::reading(path))?;
        let refusal = |cause: &dyn std::fmt::Display| {
            bad_input!("can't use {path:?} as a galvo: {cause}; make one with spikeglow calibrate galvo")
        };
        let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(|cause| refusal(&cause))?;
        require!(
            json["format"] != FORMAT || json["version"] == VERSION,
            "{path:?} has format version {}, not {VERSION}; upgrade spikeglow",
            json["version"]
        );
        let file: File = serde_json::from_value(json).map_err(|cause| refusal(&cause))?;
        let size = Size::new(file.width, file.height).map_err(|cause| refusal(&cause))?;
        let range @ [low, high] = [file.lowest_volts, file.highest_volts];
        let homography = Matrix3::from(file.homography).transpose();
        let is_sound = file.format == FORMAT
            && (0..2).all(|axis| low[axis] < high[axis] && file.camera.is_none_or(|camera| camera.focal[axis] > 0.0))
            && homography.determinant().is_normal();
        is_sound
            .then(|| Self::new(size, file.camera, homography, range))
            .ok_or_else(|| refusal(&"its values are impossible"))
    }

    /// Writes JSON.
    #[doc(hidden)]
    pub fn save(&self, path: &Path) -> Result<()> {
        let file = File {
            format: FORMAT.into(),
            version: VERSION,
            width: self.size.width.into(),
            height: self.size.height.into(),
            lowest_volts: self.range[0],
            highest_volts: self.range[1],
            homography: self.homography.transpose().into(),
            camera: self.camera,
        };
        Draft::save(path, (serde_json::to_string_pretty(&file).expect("plain fields serialise") + "\n").as_bytes())
    }

    /// The size of the frames that it was calibrated on.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The lowest vx and vy whose dots were seen in calibration, and the highest.
    pub fn range(&self) -> [[f64; 2]; 2] {
        self.range
    }

    /// Where the dot appears in a frame as recorded, with the lens's distortion. It may be outside the frame.
    pub fn pixel_of(&self, volts: [f64; 2]) -> [f32; 2] {
        let aim = self.homography * Vector2::from(volts).push(1.0);
        // An aim past the plane's horizon goes far outside the frame.
        let straight: [f64; 2] = (aim.xy() / aim.z.max(1e-9)).into();
        let bent = self.camera.and_then(|camera| {
            let ray = Vector3::from(camera.pinhole().ray(straight));
            // Far outside the frame, the lens's polynomial would fold the dot back into it.
            camera.is_unfolded(ray.xy()).then(|| camera.project(ray.into()))
        });
        bent.unwrap_or(straight).map(|part| part.clamp(-1e6, 1e6) as f32)
    }

    /// Whether the dot is at least `margin` pixels inside the frame.
    pub(super) fn is_in_view(&self, volts: [f64; 2], margin: f32) -> bool {
        let mut parts = self.pixel_of(volts).into_iter().zip([self.size.width, self.size.height]);
        parts.all(|(part, side)| (margin..=side as f32 - 1.0 - margin).contains(&part))
    }
}
