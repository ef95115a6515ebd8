//! `guided`: the motion-guided reconstruction of Dong et al., "Self-Supervised Learning for Color Spike Camera
//! Reconstruction" (CVPR 2025).

use std::ops::Range;

use super::flow::{DenseFlow, Effort};
use super::history::Estimator;
use super::pyramid::Pyramid;
use super::{History, Pipeline, Target};
use crate::engine::{Buffer, Recorder};
use crate::error::require;
use crate::frames::Run;
use crate::kernels::image::{tone, view};
use crate::kernels::spike::{borrow, follow, mean, own_colour};
use crate::kernels::{Grid, PlaneRing};
use crate::{Cfa, Engine, FlowPlanes, FlowSource, Guided, Result, Settings, Side};

/// Flow runs from an image's frame to this many frames before it, and after it.
const FLOW_SPAN: i64 = 9;
/// Flow is estimated on the mean of the frames up to this far from an instant.
const VIEW_REACH: i64 = 3;
/// Each frame of the window is a plane in memory.
const MAX_WINDOW: u32 = 255;

/// The pyramids of one instant: one for each picture that flow is estimated on.
struct Instant {
    /// The gain of each site of a 2x2 block, and the picture.
    views: Vec<([f32; 4], Pyramid)>,
}

pub struct GuidedPipeline {
    target: Target,
    options: Guided,
    window: i64,
    estimator: Estimator,
    /// How many frames of rates either side an image reads.
    span: i64,
    rates: PlaneRing<f32>,
    /// The frame after the last in `rates`.
    rated: i64,
    dense_flow: DenseFlow,
    /// The image's own instant, and the one that flow points to.
    instants: [Instant; 2],
    flow: Buffer<f32>,
    sums: Buffer<f32>,
    mosaic: Buffer<f32>,
    colours: Buffer<f32>,
}

impl GuidedPipeline {
    pub fn new(engine: &Engine, target: Target, window: u32, options: Guided) -> Result<Self> {
        require!(
            window <= MAX_WINDOW,
            "guided takes a window of at most {MAX_WINDOW} frames; use a shorter one, or tfp"
        );
        let possible = |window| (1..=Settings::MAX_WINDOW).contains(&window);
        require!(options.tfp_window.is_none_or(possible), "tfp_window takes 1 to {} frames", Settings::MAX_WINDOW);
        let Target { grid, cfa, .. } = target;
        let planes = if cfa == Cfa::None { FlowPlanes::Together } else { options.planes };
        let site_gains = |channel| {
            [0, 1, 2, 3].map(|site| f32::from(cfa.channel_at(site % 2, site / 2) == channel) * [4.0, 2.0, 4.0][channel])
        };
        let gains = if planes == FlowPlanes::Together { vec![[1.0; 4]] } else { (0..3).map(site_gains).collect() };
        let instant = || gains.iter().map(|&gains| Ok((gains, Pyramid::new(engine, grid)?))).collect::<Result<_>>();
        let mut effort = Effort::SPIKES;
        effort.finest += usize::from(planes == FlowPlanes::PerColourHalfSize);

        let half = i64::from(window / 2);
        let span =
            if let FlowSource::PerFrame = options.flow { half + VIEW_REACH } else { half.max(FLOW_SPAN + VIEW_REACH) };
        let channels = cfa.channels() as usize;
        Ok(Self {
            window: window.into(),
            estimator: options.tfp_window.map_or(Estimator::Interval, Estimator::Window),
            rates: PlaneRing::new(engine, grid, 2 * span as u32 + 1, follow::MAX_SHIFT)?,
            rated: 0,
            dense_flow: DenseFlow::new(engine, grid, effort)?,
            instants: [Instant { views: instant()? }, Instant { views: instant()? }],
            flow: engine.buffer(2 * grid.len())?,
            sums: engine.buffer(2 * channels * grid.len())?,
            mosaic: engine.buffer(grid.len())?,
            colours: engine.buffer(channels * grid.len())?,
            target,
            options,
            span,
        })
    }

    /// Builds an instant's pyramids, and gives its time: near a recording's ends, its frames aren't centred on it.
    fn look_at(&self, recorder: &mut Recorder, instant: usize, frame: i64, end: i64) -> f32 {
        let grid = self.target.grid;
        let Run { first, count, .. } = view_frames(frame, end);
        for band in &self.rates.bands {
            let mean = mean::Mean { grid, ring: band.from(first), rows: band.rows(), count };
            recorder.run(mean, mean::Buffers { rates: &band.buffer, mean: &self.mosaic });
        }
        for (gains, pyramid) in &self.instants[instant].views {
            recorder
                .run(view::View { grid, gains: *gains }, view::Buffers { mosaic: &self.mosaic, view: pyramid.base() });
            pyramid.build(recorder);
        }
        (first - frame) as f32 + (count - 1) as f32 / 2.0
    }

    /// Leaves in `flow` the motion from the image's instant to `frame`, and gives what `look_at` gives for that.
    fn estimate_flow(&mut self, recorder: &mut Recorder, frame: i64, end: i64) -> f32 {
        let offset = self.look_at(recorder, 1, frame, end);
        let [own, other] = &self.instants;
        for (index, ((_, own), (_, other))) in own.views.iter().zip(&other.views).enumerate() {
            self.dense_flow.estimate(
                recorder,
                [own, other],
                &self.flow,
                1.0 / self.instants[0].views.len() as f32,
                index == 0,
            );
        }
        offset
    }

    /// Adds `frames` to the sums, where `flow` is the motion from `centre` in `time` frames.
    fn follow(&self, recorder: &mut Recorder, centre: i64, frames: Range<i64>, time: f32, fresh: bool) {
        let Target { grid, cfa, .. } = self.target;
        let step = if time == 0.0 { 0.0 } else { time.recip() };
        for band in &self.rates.bands {
            let follow = follow::Follow {
                grid,
                ring: band.from(frames.start),
                rows: band.rows(),
                count: Run::of(frames.clone()).count,
                start: (frames.start - centre) as f32 * step,
                step,
                channels: cfa.channels(),
                red: cfa.red_site(),
                fresh: fresh.into(),
            };
            recorder.run(follow, follow::Buffers { rates: &band.buffer, flow: &self.flow, sums: &self.sums });
        }
    }

    fn sum_along_motion(&mut self, recorder: &mut Recorder, frame: i64, end: i64) -> Result<()> {
        let opening = frame - self.window / 2;
        let window = opening.max(0)..(opening + self.window).min(end);
        let sides = [(Side::Before, window.start..frame), (Side::After, frame..window.end)];
        if let FlowSource::Given(flow_at) = &self.options.flow {
            for (side, frames) in sides {
                let (flow, Grid { width, height, .. }) = (flow_at(frame as u64, side)?, self.target.grid);
                let fits = Grid::new(flow.size) == self.target.grid && flow.motion.len() == flow.size.pixels();
                require!(
                    fits,
                    "the flow for frame {frame} is {}, and the recording {width}x{height}; give one of that size",
                    flow.size
                );
                require!(
                    flow.motion.as_flattened().iter().all(|x| x.is_finite()),
                    "the flow for frame {frame} holds a NaN or an infinity"
                );
                recorder.upload(&self.flow, &flow.planes());
                self.follow(recorder, frame, frames, (side as i64 * FLOW_SPAN) as f32, side == Side::Before);
            }
            return Ok(());
        }
        let own_offset = self.look_at(recorder, 0, frame, end);
        let parts: Vec<(i64, Range<i64>)> = match self.options.flow {
            FlowSource::PerFrame => window.map(|other| (other, other..other + 1)).collect(),
            _ => sides.map(|(side, frames)| (flow_partner(frame, side, end), frames)).into(),
        };
        for (index, (other, frames)) in parts.into_iter().enumerate() {
            let time = (other - frame) as f32 + self.estimate_flow(recorder, other, end) - own_offset;
            self.follow(recorder, frame, frames, time, index == 0);
        }
        Ok(())
    }

    fn resolve(&self, recorder: &mut Recorder, images: &Buffer<u32>, first_image: u32) {
        let (Target { grid, cfa, display, .. }, Self { sums, mosaic, colours: planes, .. }) = (self.target, self);
        let Guided { temporal_search, spatial_fill, .. } = self.options;
        let red = cfa.red_site();
        recorder
            .run(own_colour::OwnColour { grid, channels: cfa.channels(), red }, own_colour::Buffers { sums, mosaic });
        if cfa == Cfa::None || !temporal_search {
            return self.target.develop(recorder, mosaic, 1, images, first_image);
        }
        recorder.run(borrow::Borrow { grid, red, fill: spatial_fill.into() }, borrow::Buffers { sums, mosaic, planes });
        recorder.run(tone::Tone { grid, display, count: 1, first_image }, tone::Buffers { planes, images });
    }
}

fn view_frames(frame: i64, end: i64) -> Run {
    Run::of((frame - VIEW_REACH).max(0)..(frame + VIEW_REACH + 1).min(end))
}

/// The frame that a side's flow points to. A side too short to show motion takes the other's.
fn flow_partner(frame: i64, side: Side, end: i64) -> i64 {
    let [own, other] = [1, -1].map(|sign| (frame + sign * side as i64 * FLOW_SPAN).clamp(0, end - 1));
    if own.abs_diff(frame) >= other.abs_diff(frame) { own } else { other }
}

impl Pipeline for GuidedPipeline {
    fn reach(&self) -> i64 {
        self.span + self.estimator.reach()
    }

    fn record(&mut self, recorder: &mut Recorder, history: &mut History, run: Run, images: &Buffer<u32>) -> Result<()> {
        for (index, frame) in (0..).zip(run.iter()) {
            let missing = self.rated.max(frame - self.span)..(frame + self.span + 1).min(history.end);
            self.rated = missing.end;
            history.rates(recorder, self.estimator, Run::of(missing.clone()), &self.rates, missing.start);
            self.sum_along_motion(recorder, frame, history.end)?;
            self.resolve(recorder, images, index);
        }
        Ok(())
    }
}
