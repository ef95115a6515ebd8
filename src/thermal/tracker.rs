//! Streams thermal frames through the engine, and hands back each one's sightings.

use super::ledger::Ledger;
use super::range::Glance;
use super::{Aim, Range, Reversal, Sighting, Summary, TrackMethod, TrackSettings, heatmap};
use crate::engine::{Buffer, Recorder, Slots};
use crate::error::require;
use crate::io::{FrameState, ProjectionLog, Samples, ThermalVideo};
use crate::kernels::Grid;
use crate::kernels::thermal::report::Report;
use crate::nn::Weights;
use crate::pipelines::dot_model::{DotModel, Interval};
use crate::pipelines::lucas_kanade::LucasKanade;
use crate::pipelines::pyramid::Pyramid;
use crate::pipelines::reversal_net::ReversalNet;
use crate::{Engine, Error, Result, Size};

/// Frames for which a logged dot is still looked for, as the sensor lags and a log's clock may run early.
const PATIENCE: f64 = 2.0;
/// After this many garbled frames in a row, it is the picture that has changed.
const MOST_GARBLED: u32 = 8;

/// What was found in a frame. Planes go row after row, from the top.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TrackedFrame {
    /// Its index in the video.
    pub frame: u64,
    /// In the order of their tracks.
    pub sightings: Vec<Sighting>,
    /// The dots that are being followed, with those that are too faint or crowded to give a sighting.
    pub live: usize,
    /// The frame as it came, if the settings keep it.
    pub samples: Option<Samples>,
    /// The heatmap of the dots that were painted since the frame before, if the settings keep it.
    pub heatmap: Option<Vec<f32>>,
    /// The reversed frame, in counts above the fixed pattern, if the settings keep it.
    pub reversed: Option<Vec<f32>>,
}

struct Last {
    frame: u64,
    range: Range,
    glance: Glance,
}

/// Tracks the dots in a stream of thermal frames. Its memory doesn't grow with the stream.
///
/// ```
/// use spikeglow::io::Samples;
/// use spikeglow::sim::ThermalScene;
/// use spikeglow::thermal::{TrackSettings, TrackedFrame, Tracker};
/// use spikeglow::{Backend, Engine, Error};
///
/// let scene = ThermalScene { frames: 10, ..ThermalScene::default() };
/// let (engine, log) = (Engine::new(Backend::Cpu)?, scene.aims().collect());
/// let mut tracker = Tracker::new(&engine, scene.size, Some(log), &TrackSettings::default())?;
///
/// let mut sightings = Vec::new();
/// let mut keep = |tracked: TrackedFrame| Ok::<_, Error>(sightings.extend(tracked.sightings));
/// for frame in scene.film()? {
///     tracker.push(frame.index, &Samples::Counts(frame.counts), &mut keep)?;
/// }
/// assert_eq!(tracker.finish(&mut keep)?.tracks, scene.dots());
/// # Ok::<_, Error>(())
/// ```
pub struct Tracker {
    settings: TrackSettings,
    size: Size,
    aims: Option<Vec<Aim>>,
    recorder: Recorder,
    slots: Slots<TrackedFrame>,
    model: DotModel,
    /// These two have smaller levels only for the follower.
    current: Pyramid,
    reversed: Option<Pyramid>,
    follower: Option<LucasKanade>,
    net: Option<ReversalNet>,
    heatmap: Buffer<f32>,
    ledger: Ledger,
    last: Option<Last>,
    garbled: u32,
}

impl Tracker {
    /// With a projection log, only dots that appear where it says are tracked. Without one, every warm blob is.
    pub fn new(engine: &Engine, size: Size, mut aims: Option<Vec<Aim>>, settings: &TrackSettings) -> Result<Self> {
        require!(settings.step > 0, "a step of 0 goes nowhere; use 1 or more");
        let is_finite = |aim: &Aim| aim.time.is_finite() && aim.place.iter().all(|at| at.is_finite());
        require!(aims.iter().flatten().all(is_finite), "the log has a time or a place that is not a number; mend it");
        aims.iter_mut().for_each(|aims| aims.sort_by(|a, b| a.time.total_cmp(&b.time)));
        let (grid, mut recorder) = (Grid::new(size), Recorder::new(engine)?);
        let (uses_net, weights) = (settings.reversal == Reversal::Net, settings.weights.as_slice());
        require!(!uses_net || aims.is_some(), "the net reversal needs the log; add --dots, or use --reversal model");
        Weights::check_used(weights, uses_net.then_some(ReversalNet::TASK).as_slice())?;
        let follows = settings.method == TrackMethod::Lk;
        let reverses = settings.reversal != Reversal::None && (follows || settings.keep_reversed);
        let pyramid = || Pyramid::of_at_most(if follows { LucasKanade::LEVELS } else { 1 }, engine, grid);
        Ok(Self {
            net: (uses_net && reverses).then(|| ReversalNet::new(engine, &mut recorder, grid, weights)).transpose()?,
            settings: settings.clone(),
            size,
            aims,
            slots: Slots::new(engine, Report::WORDS, true)?,
            model: DotModel::new(engine, &mut recorder, grid)?,
            current: pyramid()?,
            reversed: reverses.then(pyramid).transpose()?,
            follower: follows.then(|| LucasKanade::new(engine, grid)).transpose()?,
            heatmap: engine.buffer(grid.len())?,
            recorder,
            ledger: Ledger::new(),
            last: None,
            garbled: 0,
        })
    }

    /// Starts on a frame, and hands earlier ones to `sink` as they are done, at most two frames later.
    /// Indices must rise. Leave out a frame that is frozen or lost, and its tracks are bridged.
    pub fn push<E: From<Error>>(
        &mut self,
        frame: u64,
        samples: &Samples,
        mut sink: impl FnMut(TrackedFrame) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(tracked) = self.record(frame, samples)? else { return Ok(()) };
        let mut take = |tracked, report: &[u8]| sink(completed(tracked, &mut self.ledger, report));
        self.slots.submit(&mut self.recorder, Some((tracked, 4 * Report::WORDS)), &mut take)
    }

    /// Waits until every frame so far has gone to `sink`.
    pub fn wait<E: From<Error>>(&mut self, mut sink: impl FnMut(TrackedFrame) -> Result<(), E>) -> Result<(), E> {
        self.slots.collect(0, &mut |tracked, report: &[u8]| sink(completed(tracked, &mut self.ledger, report)))
    }

    /// Ends the stream. Fails if the dots appeared, but not where the log has them.
    pub fn finish<E: From<Error>>(mut self, sink: impl FnMut(TrackedFrame) -> Result<(), E>) -> Result<Summary, E> {
        self.wait(sink)?;
        let mut summary = self.ledger.finish();
        summary.noise /= self.last.map_or(1.0, |last| last.range.gain);
        summary.check_log()?;
        Ok(summary)
    }

    /// Tracks a whole video at the settings' step. A video file's length is known only at its end, so the log is
    /// checked against it there.
    pub fn run<E: From<Error>>(
        mut self,
        video: &mut ThermalVideo,
        mut sink: impl FnMut(TrackedFrame) -> Result<(), E>,
    ) -> Result<Summary, E> {
        let (mut samples, step, had_length) = (Samples::default(), self.settings.step, video.length().is_some());
        for frame in std::iter::successors(Some(0u64), |frame| frame.checked_add(step)) {
            match video.read(frame, &mut samples)? {
                FrameState::Good => self.push(frame, &samples, &mut sink)?,
                FrameState::Frozen => self.ledger.summary.frozen += 1,
                FrameState::Missing => self.ledger.summary.missing += 1,
                FrameState::Corrupt => self.ledger.summary.corrupt += 1,
                FrameState::End => break,
            }
        }
        if let Some(aims) = self.aims.as_ref().filter(|_| !had_length) {
            ProjectionLog::check_fits(aims, self.size, video.length())?;
        }
        self.finish(sink)
    }

    /// Nothing, for a frame that is garbled.
    fn record(&mut self, frame: u64, samples: &Samples) -> Result<Option<TrackedFrame>> {
        let (size, before) = (self.size, self.last.as_ref().map(|last| last.frame));
        require!(samples.len() == size.pixels(), "frame {frame} has {} pixels, and {size} was expected", samples.len());
        require!(before.is_none_or(|before| before < frame), "frame {frame} comes too late; push frames in order");
        let glance = Glance::at(samples, size);
        let range = self.last.as_ref().map_or_else(|| glance.range(samples), |last| last.range);
        if self.garbled < MOST_GARBLED && self.last.as_ref().is_some_and(|last| glance.is_garbled(&last.glance, range))
        {
            log::warn!("warning: frame {frame} is left out, as some of its rows are noise or zeros");
            self.garbled += 1;
            self.ledger.summary.corrupt += 1;
            return Ok(None);
        }
        (self.last, self.garbled) = (Some(Last { frame, range, glance }), 0);

        let Self { settings, aims, recorder, slots, model, current, reversed, follower, net, heatmap, ledger, .. } =
            self;
        let interval = before.map(|before| Interval { frames: frame - before, is_gap: frame - before > settings.step });
        let (after, now) = (before.map_or(f64::NEG_INFINITY, |before| before as f64), frame as f64);
        let plane = current.base().clone();
        model.load(recorder, samples, range, &plane);
        if let Some(aims) = aims {
            *ledger.summary.aims.get_or_insert(0) += heatmap::between(aims, after.max(-1.0), now).len() as u64;
        }
        let recent = aims.as_ref().map(|aims| heatmap::blobs(aims, after - PATIENCE, now));
        model.advance(recorder, &plane, interval, recent.as_deref());

        if settings.keep_heatmap || net.is_some() {
            model.draw(recorder, &heatmap::blobs(aims.as_deref().unwrap_or_default(), after, now), heatmap);
        }
        let frames = interval.map_or(settings.step, |interval| interval.frames);
        match (reversed.as_ref().map(Pyramid::base), net) {
            (Some(reversed), Some(net)) => net.reverse(recorder, [&plane, heatmap, reversed], frames),
            (Some(reversed), None) => model.reverse(recorder, &plane, reversed),
            (None, _) => {}
        }
        if let Some(follower) = follower {
            follower.follow(recorder, model, interval, current, reversed.as_ref());
        }
        model.report(recorder, &plane, follower.is_some(), slots.output());

        let mut kept = |keep: bool, plane| keep.then(|| Ok(model.grid.unpad(&recorder.download(plane)?))).transpose();
        Ok(Some(TrackedFrame {
            frame,
            samples: settings.keep_samples.then(|| samples.clone()),
            heatmap: kept(settings.keep_heatmap, &*heatmap)?,
            reversed: kept(settings.keep_reversed, reversed.as_ref().map_or(&plane, Pyramid::base))?,
            ..TrackedFrame::default()
        }))
    }
}

fn completed(tracked: TrackedFrame, ledger: &mut Ledger, report: &[u8]) -> TrackedFrame {
    let (sightings, live) = ledger.read(tracked.frame, bytemuck::cast_slice(report));
    TrackedFrame { sightings, live, ..tracked }
}
