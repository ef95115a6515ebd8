//! An open recording, and what is computed from one.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use spikeglow::cli::{Compute, instants, warn_of_damage};
use spikeglow::io::{OpenOptions, Recording};
use spikeglow::{Calibration, Cfa, Engine, Error, Images, Reconstructor, Settings, Size};

use crate::arrays::{Array, Source, filled, images_shape, shaped};
use crate::errors::Result;
use crate::options::{Recipe, Words, parse};
use crate::pictures::flow_of;
use crate::process::{check_signals, engine, on_pool};

/// A calibration's gain and dark rate.
pub type Planes<'py> = (PyReadonlyArray2<'py, f32>, PyReadonlyArray2<'py, f32>);
type OwnedPlanes<'py> = (Array<'py, f32>, Array<'py, f32>);

/// For one thread of one process at a time. `spikeglow.Recording` sees to that.
#[pyclass]
pub struct Reader {
    /// Never locked: it only makes the class `Sync`.
    recording: Mutex<Recording>,
    has_warned: bool,
}

fn open(source: Source, options: &OpenOptions, like: Option<&Recording>) -> Result<Recording> {
    Ok(match (source, like) {
        (Source::Path(path), None) => Recording::open(&path, options),
        (Source::Path(path), Some(other)) => Recording::open_like(&path, options, other),
        (Source::Blocks(blocks), _) => Recording::from_array(blocks.into(), options),
    }?)
}

fn name_of(value: &impl clap::ValueEnum) -> Option<String> {
    value.to_possible_value().map(|value| value.get_name().into())
}

impl Reader {
    fn recording(&mut self) -> &mut Recording {
        self.recording.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// With the recording's colour pattern, and frames that have an end.
    fn settings(
        &mut self,
        py: Python,
        words: Words,
        calibration: Option<Planes>,
    ) -> Result<(&'static Engine, Settings)> {
        let ((engine, settings), cfa) = (Recipe::settings(py, words, calibration)?, self.recording().cfa()?);
        // Counting a tagged stream reads all of it, so that is left to ranges with no end.
        let frames = match (settings.frames.count(), self.recording().length()) {
            (Some(_), None) => settings.frames,
            _ => settings.frames.within(self.length(py)?)?,
        };
        Ok((engine, Settings { cfa, frames, ..settings }))
    }

    fn run(
        &mut self,
        engine: &Engine,
        settings: &Settings,
        mut sink: impl FnMut(Images) -> spikeglow::Result<()>,
    ) -> Result<()> {
        let recording = self.recording();
        let reconstructor = Reconstructor::new(engine, recording.layout(), settings)?;
        reconstructor.run(recording, |images| sink(images).and_then(|()| check_signals()))?;
        self.warn_once();
        Ok(())
    }

    fn warn_once(&mut self) {
        if !self.has_warned {
            warn_of_damage(self.recording());
            self.has_warned = self.recording().damage().is_some();
        }
    }
}

#[pymethods]
impl Reader {
    /// `like` is from the same camera, and lends its layout to a recording that is too dark to show one.
    #[new]
    #[pyo3(signature = (source, words, like=None))]
    fn new(py: Python, source: Source, words: Words, mut like: Option<PyRefMut<Self>>) -> Result<Self> {
        let (options, like) = (parse(words)?, like.as_mut().map(|like| like.recording()));
        let mut recording = py.detach(|| open(source, &options, like.map(|like| &*like)))?;
        recording.watch(check_signals);
        Ok(Self { recording: recording.into(), has_warned: false })
    }

    /// The height, the width, the orientation, and the light level if a sidecar has one.
    fn layout(&mut self) -> (u32, u32, Option<String>, Option<f32>) {
        let (layout, light) = (self.recording().layout(), self.recording().findings().light);
        (layout.size.height(), layout.size.width(), name_of(&layout.orientation), light)
    }

    fn cfa(&mut self) -> Result<Option<String>> {
        Ok(name_of(&self.recording().cfa()?))
    }

    fn length(&mut self, py: Python) -> Result<u64> {
        let recording = self.recording();
        let length = recording.length().map_or_else(|| py.detach(|| recording.count_frames()), Ok)?;
        self.warn_once();
        Ok(length)
    }

    /// The first frame that the words ask for, the end, and the step.
    fn span(&mut self, py: Python, frames: &str) -> Result<(u64, u64, u64)> {
        let frames = frames.parse::<spikeglow::Frames>()?.within(self.length(py)?)?;
        let mut each = frames.iter();
        let first = each.next().unwrap_or(0);
        let step = each.next().map_or(1, |second| second - first);
        Ok((first, first + (frames.count().unwrap_or(1) - 1) * step + 1, step))
    }

    /// Frames as they are stored.
    fn stored<'py>(&mut self, py: Python<'py>, first: u64, count: usize) -> Result<Bound<'py, PyBytes>> {
        let (frame_bytes, recording) = (self.recording().layout().bytes(), self.recording());
        let mut frames = vec![0; count * frame_bytes];
        let count = py.detach(|| recording.read(first, &mut frames))?;
        Ok(PyBytes::new(py, &frames[..count * frame_bytes]))
    }

    /// A part of upright frames, with a byte for each pixel.
    fn unpack<'py>(
        &mut self,
        py: Python<'py>,
        frames: Vec<u64>,
        corner: [u32; 2],
        size: [u64; 2],
    ) -> Result<Array<'py, u8>> {
        let (size, recording) = (Size::new(size[0], size[1])?, self.recording());
        filled(py, images_shape(frames.len(), size, Cfa::None), |pixels| {
            Ok(recording.read_pixels(&frames, corner, size, pixels)?)
        })
    }

    fn reconstruct<'py>(
        &mut self,
        py: Python<'py>,
        words: Words,
        calibration: Option<Planes>,
    ) -> Result<Array<'py, f32>> {
        let (engine, settings) = self.settings(py, words, calibration)?;
        let (count, size) = (settings.frames.count().unwrap_or(0), self.recording().layout().size);
        filled(py, images_shape(count as usize, size, settings.cfa), |rates: &mut [f32]| {
            let mut rest: &mut [u8] = bytemuck::cast_slice_mut(rates);
            self.run(engine, &settings, |images| {
                for row in images.rows() {
                    rest.split_off_mut(..row.len()).expect("each frame has room").copy_from_slice(row);
                }
                Ok(())
            })
        })
    }

    /// As `reconstruct`, but into a new file, with no header.
    fn write(&mut self, py: Python, words: Words, calibration: Option<Planes>, path: PathBuf) -> Result<()> {
        let (engine, settings) = self.settings(py, words, calibration)?;
        let failed = |cause| Error::Write { path: path.clone(), cause };
        py.detach(|| {
            let mut file = File::create_new(&path).map_err(failed)?;
            self.run(engine, &settings, |images| {
                images.iter().try_for_each(|(_, image)| file.write_all(&image)).map_err(failed)
            })
        })
    }

    fn flow<'py>(&mut self, py: Python<'py>, frames: [u64; 2], words: Words) -> Result<Array<'py, f32>> {
        let (engine, recording) = (engine(py, parse::<Compute>(words)?.backend)?, self.recording());
        let pictures = py.detach(|| instants(engine, recording, frames))?;
        flow_of(py, engine, &pictures[0], &pictures[1])
    }

    /// Takes this for the recording of an even light.
    fn calibrate<'py>(&mut self, py: Python<'py>, mut dark: PyRefMut<Self>) -> Result<OwnedPlanes<'py>> {
        let (flat, dark) = (self.recording(), dark.recording());
        let calibration = on_pool(py, |stop| {
            for (recording, stop) in [(&mut *flat, stop.clone()), (&mut *dark, stop)] {
                recording.watch(move || stop.check());
            }
            let cfa = flat.cfa()?;
            Ok(Calibration::measure(dark, flat, cfa, drop)?)
        })?;
        [&*dark, &*flat].into_iter().for_each(warn_of_damage);
        planes_of(py, &calibration)
    }
}

pub fn calibration_of((gain, dark): Planes) -> Result<Calibration> {
    if gain.shape() != dark.shape() {
        Err(anyhow::anyhow!("the calibration's gain and dark differ in shape; make both (H, W)"))?;
    }
    let size = Size::new(gain.shape()[1] as u64, gain.shape()[0] as u64)?;
    let [gain, dark] = [gain, dark].map(|plane| plane.as_array().iter().copied().collect());
    Ok(Calibration::new(size, gain, dark)?)
}

fn planes_of<'py>(py: Python<'py>, calibration: &Calibration) -> Result<OwnedPlanes<'py>> {
    let shape = &images_shape(1, calibration.size(), Cfa::None)[1..];
    Ok((shaped(py, calibration.gain().into(), shape)?, shaped(py, calibration.dark().into(), shape)?))
}

#[pyfunction]
pub fn load_calibration(py: Python, path: PathBuf) -> Result<OwnedPlanes> {
    planes_of(py, &py.detach(|| Calibration::load(&path))?)
}

#[pyfunction]
pub fn save_calibration(py: Python, planes: Planes, path: PathBuf) -> Result<()> {
    let calibration = calibration_of(planes)?;
    Ok(py.detach(|| calibration.save(&path))?)
}
