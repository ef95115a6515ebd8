//! A simulated thermal video, and a tracker's speed on it.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::Latency;
use crate::io::Samples;
use crate::metrics::{TrackQuality, track_quality};
use crate::sim::ThermalScene;
use crate::thermal::{Aim, Sighting, Summary, TrackSettings, TrackedFrame, Tracker};
use crate::{Costs, Engine, Error, Result, Size};

/// A simulated thermal video in memory, with its truth.
#[derive(Clone)]
pub struct ThermalClip {
    /// Of a frame.
    pub size: Size,
    /// Each with its index. Frozen frames are left out, as a reader leaves them out.
    pub frames: Vec<(u64, Samples)>,
    /// The projection log.
    pub aims: Option<Vec<Aim>>,
    /// Where the dots really are.
    pub truth: Vec<Sighting>,
}

impl ThermalClip {
    /// Films a scene.
    pub fn new(scene: ThermalScene) -> Result<Self> {
        let (mut frames, mut truth) = (Vec::new(), Vec::new());
        for frame in scene.film()?.filter(|frame| !frame.frozen) {
            frames.push((frame.index, Samples::Counts(frame.counts)));
            truth.extend(frame.sightings);
        }
        Ok(Self { size: scene.size, frames, aims: Some(scene.aims().collect()), truth })
    }

    /// Carpet at 640x512, whose last third has over 1,000 live dots.
    pub fn crowded() -> Result<Self> {
        Self::new(ThermalScene { frames: 72, dots_per_frame: 22, ..ThermalScene::default() })
    }

    /// Tracks it at the settings' step.
    pub fn track(
        &self,
        engine: &Engine,
        settings: &TrackSettings,
        mut sink: impl FnMut(TrackedFrame),
    ) -> Result<Summary> {
        let mut tracker = Tracker::new(engine, self.size, self.aims.clone(), settings)?;
        let mut sink = |tracked| {
            sink(tracked);
            Ok::<_, Error>(())
        };
        for (frame, samples) in self.frames.iter().filter(|(frame, _)| frame % settings.step == 0) {
            tracker.push(*frame, samples, &mut sink)?;
        }
        tracker.finish(sink)
    }

    /// Scores what was found at a step. `usable` is a share of the true sightings.
    pub fn quality(&self, found: &[Sighting], step: u64) -> TrackQuality {
        let truth: Vec<_> = self.truth.iter().filter(|dot| dot.frame % step == 0).copied().collect();
        track_quality(found, &truth, truth.len() as u64)
    }
}

/// What [`time_tracker`] measured.
#[derive(Clone, Debug, Serialize)]
pub struct TrackTiming {
    /// Milliseconds a frame, sustained, with the upload and the tracks' read-back.
    pub frame_ms: f64,
    /// From a frame's arrival until its sightings are on the host, with the device idle before.
    pub latency: Latency,
    /// The mean number of dots that were being followed.
    pub live_dots: f64,
    /// The costs of `frames` frames. Kernel times are zero on a device without timestamps.
    pub costs: Costs,
    /// How many frames `costs` covers.
    pub frames: u64,
}

/// Measures a tracker on a clip's last third, playing it again for about `duration` in each of two passes.
pub fn time_tracker(
    engine: &Engine,
    clip: &ThermalClip,
    settings: &TrackSettings,
    duration: Duration,
) -> Result<TrackTiming> {
    let (opening, timed) = clip.frames.split_at(2 * clip.frames.len() / 3);
    // Gives each timed frame's milliseconds, and their live dots in all.
    let play = |wait: bool| {
        let mut tracker = Tracker::new(engine, clip.size, clip.aims.clone(), settings)?;
        let ignore = |_| Ok::<_, Error>(());
        opening.iter().try_for_each(|(frame, samples)| tracker.push(*frame, samples, ignore))?;
        tracker.wait(ignore)?;
        engine.take_costs();
        let (mut times, mut live) = (Vec::new(), 0);
        let mut count = |tracked: TrackedFrame| {
            live += tracked.live;
            Ok::<_, Error>(())
        };
        for (frame, samples) in timed {
            let start = Instant::now();
            tracker.push(*frame, samples, &mut count)?;
            if wait || times.len() + 1 == timed.len() {
                tracker.wait(&mut count)?;
            }
            times.push(1e3 * start.elapsed().as_secs_f64());
        }
        Ok::<_, Error>((times, live))
    };
    let repeat = |wait| {
        let (start, mut times) = (Instant::now(), Vec::new());
        while times.is_empty() || start.elapsed() < duration {
            times.extend(play(wait)?.0);
        }
        Ok::<_, Error>(times)
    };
    crate::error::require!(!timed.is_empty(), "the clip has no frames to time; film some");
    engine.time_kernels(true);
    let (live, costs) = (play(false)?.1, engine.take_costs());
    engine.time_kernels(false);
    let sustained = repeat(false)?;
    Ok(TrackTiming {
        frame_ms: sustained.iter().sum::<f64>() / sustained.len() as f64,
        latency: Latency::of(repeat(true)?),
        live_dots: live as f64 / timed.len() as f64,
        costs,
        frames: timed.len() as u64,
    })
}
