//! Pictures: the flow between two, and how alike they are.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use image::DynamicImage;
use numpy::{PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use spikeglow::cli::Compute;
use spikeglow::io::{picture_of, read_picture};
use spikeglow::{Engine, ImageLayout, Size, flow_between, metrics};

use crate::arrays::{Array, shaped};
use crate::errors::Result;
use crate::options::{Words, parse};
use crate::process::{engine, on_pool};

#[derive(FromPyObject)]
pub enum Picture<'py> {
    Path(PathBuf),
    /// The bytes, and the height, width, channels and bytes in a sample.
    Array(PyReadonlyArray1<'py, u8>, [u32; 4]),
}

impl Picture<'_> {
    pub fn load(self, py: Python) -> Result<DynamicImage> {
        match self {
            Self::Path(path) => Ok(py.detach(|| read_picture(&path))?),
            Self::Array(bytes, [height, width, channels, sample_bytes]) => {
                let layout = ImageLayout { size: Size::new(width.into(), height.into())?, channels, sample_bytes };
                Ok(picture_of(layout, bytes.as_slice().map_err(PyErr::from)?))
            }
        }
    }
}

pub fn flow_of<'py>(
    py: Python<'py>,
    engine: &Engine,
    first: &DynamicImage,
    second: &DynamicImage,
) -> Result<Array<'py, f32>> {
    let flow = py.detach(|| flow_between(engine, first, second))?;
    shaped(py, flow.motion.into_flattened(), &[flow.size.height() as usize, flow.size.width() as usize, 2])
}

#[pyfunction]
pub fn flow<'py>(py: Python<'py>, first: Picture, second: Picture, words: Words) -> Result<Array<'py, f32>> {
    flow_of(py, engine(py, parse::<Compute>(words)?.backend)?, &first.load(py)?, &second.load(py)?)
}

type Floats<'py> = PyReadonlyArrayDyn<'py, f32>;

fn alike<'a>(image: &'a Floats, truth: &'a Floats) -> Result<[&'a [f32]; 2]> {
    if image.shape() != truth.shape() || image.is_empty() {
        Err(anyhow!("image is {:?} and truth {:?}; give two of one shape, with pixels", image.shape(), truth.shape()))?;
    }
    Ok([image.as_slice().map_err(PyErr::from)?, truth.as_slice().map_err(PyErr::from)?])
}

#[pyfunction]
pub fn psnr(py: Python, image: Floats, truth: Floats) -> Result<f64> {
    let [image, truth] = alike(&image, &truth)?;
    Ok(py.detach(|| metrics::psnr(image, truth)))
}

#[pyfunction]
pub fn ssim(py: Python, image: Floats, truth: Floats) -> Result<f64> {
    let size = match *image.shape() {
        [height, width] | [height, width, 1..=4] => Size::new(width as u64, height as u64)?,
        ref shape => Err(anyhow!("image is {shape:?}; give one picture, as (H, W) or (H, W, 3)"))?,
    };
    let [image, truth] = alike(&image, &truth)?;
    on_pool(py, |_| Ok(metrics::ssim(image, truth, size, 1.0).context("SSIM needs 7x7 pixels; give a larger image")?))
}

#[pyfunction]
pub fn normalised<'py>(py: Python<'py>, rates: Floats, light: f32) -> Result<Array<'py, f32>> {
    let values = rates.as_slice().map_err(PyErr::from)?;
    shaped(py, py.detach(|| metrics::normalised(values, light)), rates.shape())
}
