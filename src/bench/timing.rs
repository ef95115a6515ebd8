//! The throughput, latency and costs of a method on an endless stream.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::Clip;
use crate::{Costs, Engine, Error, Images, Reconstructor, Result, Settings};

/// A frame of a 20 kHz camera, in milliseconds.
const FRAME_MS: f64 = 0.05;
/// Frames in a push: the most that a reconstructor holds back.
const PUSH: usize = 32;

/// Percentiles over images, in milliseconds.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs)]
pub struct Latency {
    pub p50: f64,
    pub p99: f64,
}

impl Latency {
    pub(super) fn of(mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        Self { p50: times[times.len() / 2], p99: times[times.len() * 99 / 100] }
    }
}

/// What [`time_method`] measured.
#[derive(Clone, Debug, Serialize)]
pub struct Timing {
    /// Milliseconds an image, sustained, upload included, with images left on the device.
    pub resident_ms: f64,
    /// The same with images read back to the host.
    pub read_back_ms: f64,
    /// From a frame's arrival until all that its image needs has arrived, at 20 kHz.
    pub look_ahead: Latency,
    /// From then until the image is on the host, with the device idle before.
    pub computing: Latency,
    /// The costs of `images` images. Kernel times are zero on a device without timestamps.
    pub costs: Costs,
    /// How many images `costs` covers.
    pub images: u64,
}

/// A clip played forwards and backwards without end.
struct Stream {
    reconstructor: Reconstructor,
    bytes: Vec<u8>,
    push_bytes: usize,
    pushes: usize,
}

impl Stream {
    /// Returns once images flow, with shaders compiled and memory touched.
    fn warmed_up(engine: &Engine, clip: &Clip, settings: &Settings) -> Result<Self> {
        let frames = clip.bytes.chunks_exact(clip.layout().bytes());
        let frames: Vec<_> = frames.clone().chain(frames.rev()).collect();
        let bytes =
            frames.iter().cycle().take(frames.len().next_multiple_of(PUSH)).copied().collect::<Vec<_>>().concat();
        let reconstructor = Reconstructor::new(engine, clip.layout(), settings)?;
        let mut stream = Self { reconstructor, bytes, push_bytes: PUSH * clip.layout().bytes(), pushes: 0 };
        let mut images = 0;
        while images < PUSH {
            stream.push(true, |_| images += 1)?;
        }
        Ok(stream)
    }

    /// Calls `arrived` with the frame of each image.
    fn push(&mut self, wait: bool, mut arrived: impl FnMut(u64)) -> Result<()> {
        let mut sink = |images: Images| {
            images.frames().for_each(&mut arrived);
            Ok::<_, Error>(())
        };
        let start = self.pushes * self.push_bytes % self.bytes.len();
        self.pushes += 1;
        self.reconstructor.push(&self.bytes[start..][..self.push_bytes], &mut sink)?;
        if wait { self.reconstructor.wait(sink) } else { Ok(()) }
    }

    /// Streams for at least `duration`, and gives the number of images and the milliseconds for each.
    fn sustain(&mut self, duration: Duration) -> Result<(u64, f64)> {
        let (start, mut images) = (Instant::now(), 0);
        loop {
            let last = start.elapsed() >= duration;
            self.push(last, |_| images += 1)?;
            if last {
                return Ok((images, 1e3 * start.elapsed().as_secs_f64() / images as f64));
            }
        }
    }
}

/// Measures a method on every frame, spending about `duration` on each of four passes.
pub fn time_method(engine: &Engine, clip: &Clip, settings: &Settings, duration: Duration) -> Result<Timing> {
    let settings = |resident| Settings { resident, frames: crate::Frames::ALL, ..settings.clone() };
    let mut stream = Stream::warmed_up(engine, clip, &settings(true))?;
    let (_, resident_ms) = stream.sustain(duration)?;
    engine.time_kernels(true);
    engine.take_costs();
    let (images, _) = stream.sustain(duration)?;
    let costs = engine.take_costs();
    engine.time_kernels(false);
    drop(stream);

    let mut stream = Stream::warmed_up(engine, clip, &settings(false))?;
    let (_, read_back_ms) = stream.sustain(duration)?;
    let (mut look_ahead, mut computing, start) = (Vec::new(), Vec::new(), Instant::now());
    while computing.is_empty() || start.elapsed() < duration {
        let (newest, pushed) = (((stream.pushes + 1) * PUSH - 1) as u64, Instant::now());
        stream.push(true, |frame| {
            look_ahead.push((newest - frame) as f64 * FRAME_MS);
            computing.push(1e3 * pushed.elapsed().as_secs_f64());
        })?;
    }
    Ok(Timing {
        resident_ms,
        read_back_ms,
        look_ahead: Latency::of(look_ahead),
        computing: Latency::of(computing),
        costs,
        images,
    })
}
