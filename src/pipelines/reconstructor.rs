//! Streams spikes through a method in constant memory.

use super::correction::Correction;
use super::direct::Direct;
use super::fusion::Fusion;
use super::guided::GuidedPipeline;
use super::history::{Estimator, WORD};
use super::net::Net;
use super::ssl::Ssl;
use super::{History, Pipeline, Target};
use crate::engine::{Recorder, Slots};
use crate::error::{bad_input, require};
use crate::frames::Run;
use crate::images::Place;
use crate::io::Recording;
use crate::kernels::Grid;
use crate::nn::{Network, Task, Weights};
use crate::{Cfa, Engine, Error, FrameLayout, Frames, ImageLayout, Images, Method, Result, Settings, Size};

/// On the CPU, the images and planes of a batch should stay in the cache.
const CPU_BATCH_PIXELS: usize = 1 << 20;
/// On a GPU, the images of three batches should fit a small card.
const GPU_BATCH_BYTES: usize = 128 << 20;

type Sink<'a, E> = &'a mut dyn FnMut(Images) -> Result<(), E>;

/// Takes frames as they arrive, and gives images as soon as the method has seen far enough ahead.
///
/// Each call takes a function that receives finished images, in order. Work goes on between calls.
pub struct Reconstructor {
    recorder: Recorder,
    slots: Slots<(Method, Run)>,
    history: History,
    pipelines: Vec<(Method, Box<dyn Pipeline>)>,
    reach: i64,
    layout: ImageLayout,
    frame_bytes: usize,
    batch: i64,
    resident: bool,
    requested: Frames,
    /// Frames whose images are not yet recorded.
    left: Frames,
    /// Frames short of a whole word.
    partial: Vec<u8>,
}

impl Reconstructor {
    /// Allocates all that the stream needs.
    pub fn new(engine: &Engine, frame: FrameLayout, settings: &Settings) -> Result<Self> {
        let Settings { cfa, window, encoding, .. } = *settings;
        let Size { width, height } = frame.size;
        require!(
            (width..=2 * Size::MAX_SIDE).contains(&frame.row_bits),
            "rows of {} bits don't suit a width of {width}",
            frame.row_bits
        );
        require!(
            (1..=Settings::MAX_WINDOW).contains(&window),
            "a window of {window} is out of range; use 1 to {}",
            Settings::MAX_WINDOW
        );
        require!(
            cfa == Cfa::None || width.min(height) > 1,
            "a colour pattern needs 2x2 pixels or more; check the size"
        );
        require!(settings.batch != Some(0), "a batch of 0 holds nothing; use 1 to {WORD}");

        let (grid, layout) = (Grid::new(frame.size), ImageLayout::new(frame.size, cfa.channels(), encoding));
        let suitable =
            if engine.is_gpu() { GPU_BATCH_BYTES / layout.image_pitch() } else { CPU_BATCH_PIXELS / grid.len() };
        let fitting = engine.buffer_limit() / layout.image_pitch().max(4 * grid.len());
        let needed = settings.frames.end.map_or(WORD, |end| end - settings.frames.first) as usize;
        let wanted = settings.batch.map_or(suitable.min(needed.next_power_of_two()), |batch| batch as usize);
        let batch = 1 << wanted.min(fitting).clamp(1, WORD as usize).ilog2();

        let resident = settings.resident && engine.is_gpu();
        let slots = Slots::new(engine, batch as usize * layout.image_pitch() / 4, !resident)?;
        let target = Target { grid, cfa, display: layout.display(encoding)?, batch };
        let (mut recorder, ssl) = (Recorder::new(engine)?, Task::Ssl { colour: cfa != Cfa::None });
        let learned = [(Method::Ssl, ssl), (Method::Net, Task::Net)].into_iter();
        let tasks: Vec<_> =
            learned.filter(|(method, _)| settings.methods().contains(method)).map(|(_, task)| task).collect();
        Weights::check_used(&settings.weights, &tasks)?;
        let mut network = |task| {
            Network::new(engine, &mut recorder, Weights::for_task(task, &settings.weights)?, grid, cfa.red_site())
        };
        let mut pipeline = |method| -> Result<Box<dyn Pipeline>> {
            Ok(match method {
                Method::Tfi => Box::new(Direct::new(engine, target, Estimator::Interval)?),
                Method::Tfp => Box::new(Direct::new(engine, target, Estimator::Window(window))?),
                Method::Guided => Box::new(GuidedPipeline::new(engine, target, window, settings.guided.clone())?),
                Method::Fusion => Box::new(Fusion::new(engine, target)?),
                Method::Ssl => Box::new(Ssl::new(engine, target, network(ssl)?)?),
                Method::Net => Box::new(Net::new(engine, target, network(Task::Net)?)?),
            })
        };
        let pipelines: Vec<_> =
            settings.methods().into_iter().map(|method| Ok((method, pipeline(method)?))).collect::<Result<_>>()?;
        let reach = pipelines.iter().map(|(_, pipeline)| pipeline.reach()).fold(0, i64::max);
        let searches = pipelines.iter().map(|(_, pipeline)| pipeline.words_in_use()).sum();
        let correction = Correction::new(engine, &mut recorder, frame.size, cfa, settings.calibration.as_deref())?;
        Ok(Self {
            history: History::new(engine, frame, reach, searches, correction)?,
            recorder,
            reach,
            frame_bytes: frame.bytes(),
            batch: batch.into(),
            requested: settings.frames,
            left: settings.frames,
            partial: Vec::new(),
            slots,
            pipelines,
            layout,
            resident,
        })
    }

    /// How the images lie in memory.
    pub fn image_layout(&self) -> ImageLayout {
        self.layout
    }

    /// Takes the next bytes of the stream, which need not end at a frame. Whole multiples of 32 frames save a copy.
    pub fn push<E: From<Error>>(
        &mut self,
        mut bytes: &[u8],
        mut sink: impl FnMut(Images) -> Result<(), E>,
    ) -> Result<(), E> {
        let word_bytes = self.word_bytes();
        while !bytes.is_empty() {
            let (taken, rest) = bytes.split_at(bytes.len().min(word_bytes - self.partial.len()));
            bytes = rest;
            if taken.len() == word_bytes {
                self.take_word(taken, &mut sink)?;
                continue;
            }
            self.partial.extend(taken);
            if self.partial.len() == word_bytes {
                let word = std::mem::take(&mut self.partial);
                self.take_word(&word, &mut sink)?;
                self.partial = word;
                self.partial.clear();
            }
        }
        self.collect(usize::MAX, &mut sink)
    }

    /// Waits for the images that are being computed.
    pub fn wait<E: From<Error>>(&mut self, mut sink: impl FnMut(Images) -> Result<(), E>) -> Result<(), E> {
        self.collect(0, &mut sink)
    }

    /// Ends the stream, and gives the remaining images. A last frame that is cut off is left out.
    pub fn finish<E: From<Error>>(mut self, mut sink: impl FnMut(Images) -> Result<(), E>) -> Result<(), E> {
        let whole = self.partial.len() / self.frame_bytes * self.frame_bytes;
        if whole > 0 {
            self.history.append(&mut self.recorder, &self.partial[..whole]);
        }
        self.requested.within(self.history.end as u64)?;
        self.left = self.left.before(self.history.end);
        self.record_ready(i64::MAX, &mut sink)?;
        self.wait(sink)
    }

    /// Reconstructs a recording, reading only the frames that its images need.
    pub fn run<E: From<Error>>(
        mut self,
        recording: &mut Recording,
        mut sink: impl FnMut(Images) -> Result<(), E>,
    ) -> Result<(), E> {
        if recording.layout().bytes() != self.frame_bytes {
            return Err(
                bad_input!("the recording has frames of another size; make the reconstructor with its layout").into()
            );
        }
        self.partial.clear();
        if let Some(length) = recording.length() {
            self.left = self.left.within(length)?;
        }
        while let Some(needed) = self.first_needed() {
            self.history.end = self.history.end.max(needed);
            if !self.history.read(&mut self.recorder, recording)? {
                if let Some(length) = recording.length() {
                    self.requested.within(length)?;
                }
                return self.finish(sink);
            }
            self.submit_word(&mut sink)?;
        }
        self.wait(sink)
    }

    fn word_bytes(&self) -> usize {
        self.frame_bytes * WORD as usize
    }

    /// The start of the first word that an image still needs.
    fn first_needed(&self) -> Option<i64> {
        self.left.first_run(1).map(|run| (run.first - self.reach).max(0) / WORD * WORD)
    }

    fn take_word<E: From<Error>>(&mut self, frames: &[u8], sink: Sink<E>) -> Result<(), E> {
        if self.first_needed().is_none_or(|needed| self.history.end < needed) {
            self.history.end += WORD;
            return Ok(());
        }
        self.history.append(&mut self.recorder, frames);
        self.submit_word(sink)
    }

    /// Submitting each word keeps uploads from piling up before the first image.
    fn submit_word<E: From<Error>>(&mut self, sink: Sink<E>) -> Result<(), E> {
        if self.record_ready(self.history.end - self.reach, sink)? == 0 {
            self.submit(None, sink)?;
        }
        Ok(())
    }

    /// Submits each run that ends before frame `end`, and counts them.
    fn record_ready<E: From<Error>>(&mut self, end: i64, sink: Sink<E>) -> Result<usize, E> {
        let mut runs = 0;
        while let Some(run) = self.left.first_run(self.batch).filter(|run| run.last() < end) {
            self.left = self.left.after(run);
            for index in 0..self.pipelines.len() {
                let ((method, pipeline), output) = (&mut self.pipelines[index], self.slots.output().clone());
                let method = *method;
                pipeline.record(&mut self.recorder, &mut self.history, run, &output)?;
                self.submit(Some((method, run)), sink)?;
                if let Some(buffer) = output.raw().device().filter(|_| self.resident) {
                    sink(Images { run, method, layout: self.layout, place: Place::Device(buffer) })?;
                }
            }
            runs += 1;
        }
        Ok(runs)
    }

    fn submit<E: From<Error>>(&mut self, batch: Option<(Method, Run)>, sink: Sink<E>) -> Result<(), E> {
        let result = batch.map(|(method, run)| ((method, run), run.count as usize * self.layout.image_pitch()));
        self.slots.submit(&mut self.recorder, result, &mut from_host(self.layout, sink))
    }

    fn collect<E: From<Error>>(&mut self, leave: usize, sink: Sink<E>) -> Result<(), E> {
        self.slots.collect(leave, &mut from_host(self.layout, sink))
    }
}

fn from_host<E>(layout: ImageLayout, sink: Sink<E>) -> impl FnMut((Method, Run), &[u8]) -> Result<(), E> {
    move |(method, run), bytes| sink(Images { run, method, layout, place: Place::Host(bytes) })
}
