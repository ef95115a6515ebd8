//! A reconstruction that frames are pushed into.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, anyhow};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use spikeglow::io::{OpenOptions, Recording};
use spikeglow::{Engine, FrameLayout, Images, Reconstructor, Settings};

use crate::arrays::{Array, Blocks, images_shape, reserve, shaped};
use crate::errors::Result;
use crate::options::{Recipe, Words, parse};
use crate::process::check_signals;
use crate::reader::Planes;

const ENDED: &str = "the stream has finished, or was interrupted; make a new Reconstructor";

#[pyclass]
pub struct Stream {
    engine: &'static Engine,
    settings: Settings,
    open: OpenOptions,
    /// Known from the first push, as arrays and bytes differ in it.
    layout: Option<FrameLayout>,
    /// Never locked: the mutex only makes the class `Sync`.
    reconstructor: Mutex<Option<Reconstructor>>,
    process: u32,
    /// So far.
    bytes_pushed: usize,
    images_given: usize,
}

/// Frames go in 32 at a time, and a call may also give the images of the last call's word.
const MOST_EXTRA_IMAGES: usize = 64;

type Sink<'a> = &'a mut dyn FnMut(Images) -> spikeglow::Result<()>;

impl Stream {
    fn slot(&mut self) -> &mut Option<Reconstructor> {
        self.reconstructor.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes a step, which gives the reconstructor back if the stream goes on. It should give at most `most` images.
    fn advance<'py>(
        &mut self,
        py: Python<'py>,
        layout: FrameLayout,
        most: usize,
        step: impl FnOnce(Reconstructor, Sink) -> spikeglow::Result<Option<Reconstructor>> + Send,
    ) -> Result<Array<'py, f32>> {
        if self.process != std::process::id() {
            Err(anyhow!("a Reconstructor doesn't survive a fork; make it in the worker"))?;
        }
        let reconstructor = match self.layout {
            None => py.detach(|| Reconstructor::new(self.engine, layout, &self.settings))?,
            Some(first) if first == layout => self.slot().take().context(ENDED)?,
            Some(first) => Err(anyhow!(
                "the stream began with {} frames; push only arrays of that size, or only bytes",
                first.size
            ))?,
        };
        self.layout = Some(layout);
        let (mut rates, image_len) = (Vec::<f32>::new(), layout.size.pixels() * self.settings.cfa.channels() as usize);
        // Growing the array later would copy it.
        let pushed = (self.bytes_pushed / layout.bytes()) as u64;
        let owed = self.settings.frames.iter().skip(self.images_given).take(most).take_while(|&frame| frame < pushed);
        let expected = owed.count();
        let mut keep = |images: Images| {
            let count = images.frames().count().max(if rates.is_empty() { expected } else { 0 });
            reserve(&mut rates, count * image_len)?;
            images.rows().for_each(|row| rates.extend_from_slice(bytemuck::cast_slice(row)));
            check_signals()
        };
        *self.slot() = py.detach(|| step(reconstructor, &mut keep))?;
        let count = rates.len() / image_len;
        self.images_given += count;
        rates.shrink_to_fit();
        shaped(py, rates, &images_shape(count, layout.size, self.settings.cfa))
    }

    fn push<'py>(&mut self, py: Python<'py>, layout: FrameLayout, bytes: &[u8], wait: bool) -> Result<Array<'py, f32>> {
        self.bytes_pushed += bytes.len();
        self.advance(py, layout, bytes.len() / layout.bytes() + MOST_EXTRA_IMAGES, |mut reconstructor, sink| {
            reconstructor.push(bytes, &mut *sink)?;
            if wait {
                reconstructor.wait(sink)?;
            }
            Ok(Some(reconstructor))
        })
    }
}

#[pymethods]
impl Stream {
    #[new]
    fn new(py: Python, open: Words, words: Words, calibration: Option<Planes>) -> Result<Self> {
        let (open, (engine, settings)) = (parse::<OpenOptions>(open)?, Recipe::settings(py, words, calibration)?);
        let settings = Settings { cfa: open.cfa.unwrap_or_default(), ..settings };
        let (reconstructor, process) = (Mutex::default(), std::process::id());
        Ok(Self { engine, settings, open, layout: None, reconstructor, process, bytes_pushed: 0, images_given: 0 })
    }

    fn push_bytes<'py>(&mut self, py: Python<'py>, bytes: PyReadonlyArray1<u8>, wait: bool) -> Result<Array<'py, f32>> {
        let plain = FrameLayout::plain(self.open.size.context("bytes don't say their frames' size; add --size")?);
        let layout = FrameLayout { orientation: self.open.orient.unwrap_or(plain.orientation), ..plain };
        self.push(py, layout, bytes.as_slice().map_err(PyErr::from)?, wait)
    }

    /// All is packed before any is pushed, so that an array with a bad value leaves the stream as it was.
    fn push_array<'py>(&mut self, py: Python<'py>, blocks: Blocks, size: &str, wait: bool) -> Result<Array<'py, f32>> {
        // With both given, nothing is guessed from these few frames.
        let options = OpenOptions { size: Some(size.parse()?), cfa: Some(self.settings.cfa), ..self.open.clone() };
        if let Some(given) = self.open.size.filter(|given| Some(*given) != options.size) {
            Err(anyhow!("the array's frames are {size}, not {given}; push (T, H, W), or leave out --size"))?;
        }
        let (layout, bytes) = py.detach(|| {
            let mut recording = Recording::from_array(blocks.into(), &options)?;
            let mut bytes = vec![0; recording.count_frames()? as usize * recording.layout().bytes()];
            recording.read(0, &mut bytes).map(|_| (recording.layout(), bytes))
        })?;
        self.push(py, layout, &bytes, wait)
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> Result<Array<'py, f32>> {
        let layout = self.layout.context("the stream holds no frame; push some first")?;
        self.advance(py, layout, usize::MAX, |reconstructor, sink| reconstructor.finish(sink).map(|()| None))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // A forked child must not touch its parent's device.
        if self.process != std::process::id() {
            std::mem::forget(self.slot().take());
        }
    }
}
