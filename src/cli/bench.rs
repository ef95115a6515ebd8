//! `spikeglow bench`

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};

use crate::bench::{CHECK_SIZES, Clip, Latency, ThermalClip, Timing, TrackTiming, check, time_method, time_tracker};
use crate::cli::common::Compute;
use crate::thermal::{TrackMethod, TrackSettings};
use crate::{Backend, Cfa, Costs, Encoding, Engine, Method, Settings, Size, Tone};

/// Measure throughput, latency and time per kernel, on generated input
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spikeglow bench
  spikeglow bench --method tfi --size 400x250 --cfa none --json
  spikeglow bench --tracker centre
  spikeglow bench --check")]
pub struct Args {
    /// Methods to measure, with commas between [default: all but ssl and net, unless --tracker is given]
    #[arg(long, value_delimiter = ',')]
    method: Vec<Method>,
    /// Thermal trackers to measure, at 640x512 with over 1,000 dots in view [default: all, unless --method is given]
    #[arg(long, value_delimiter = ',')]
    tracker: Vec<TrackMethod>,
    /// The spike sensor's size
    #[arg(long, default_value = "1000x1000", value_name = "WxH")]
    size: Size,
    /// The sensor's colour pattern
    #[arg(long, default_value = "rggb")]
    cfa: Cfa,
    /// Frames computed together, up to 32 [default: to suit the back end]
    #[arg(long)]
    batch: Option<u32>,
    /// The length of each of a method's four passes, and of a tracker's two
    #[arg(long, default_value_t = 1.0)]
    seconds: f64,
    /// Compare each shader with its CPU twin on your adapter, and time nothing
    #[arg(long)]
    check: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, compute: &Compute) -> Result<()> {
        if self.check {
            ensure!(compute.backend != Backend::Cpu, "--check runs the shaders; leave out --backend cpu");
            return self.check_shaders();
        }
        let duration = Duration::try_from_secs_f64(self.seconds).ok().context("--seconds takes a number from 0 up")?;
        let engine = compute.engine()?;
        let quick: Vec<_> = Method::value_variants().iter().copied().filter(|method| !method.is_learned()).collect();
        let (methods, trackers) = match (&*self.method, &*self.tracker) {
            ([], []) => (&*quick, TrackMethod::value_variants()),
            chosen => chosen,
        };
        let methods = if methods.is_empty() { Vec::new() } else { self.time_methods(&engine, methods, duration)? };
        let trackers = if trackers.is_empty() { Vec::new() } else { self.time_trackers(&engine, trackers, duration)? };
        if self.json {
            let (engine, Self { size, cfa, .. }) = (engine.to_string(), self);
            let report =
                json!({ "engine": engine, "size": size, "cfa": cfa, "methods": methods, "trackers": trackers });
            writeln!(stdout(), "{report:#}")?;
        }
        Ok(())
    }

    fn time_methods(&self, engine: &Engine, methods: &[Method], duration: Duration) -> Result<Vec<Value>> {
        let clip = Clip::new(&Engine::cpu(0)?, self.size, self.cfa, 64)?;
        let encoding = Encoding::U8(Tone { gains: [1.0 / clip.sensor.light; 3], gamma: 2.2 });
        let mut reports = Vec::new();
        for &method in methods {
            let settings = Settings { method, cfa: self.cfa, encoding, batch: self.batch, ..Settings::default() };
            let timing = time_method(engine, &clip, &settings, duration)?;
            if !self.json {
                writeln!(
                    stdout(),
                    "{method}, {} 8-bit images with {} channels, on {engine}",
                    self.size,
                    self.cfa.channels()
                )?;
                print_timing(&timing, engine.time_kernels(false))?;
            }
            reports.push(json!({ "method": method, "timing": timing }));
        }
        Ok(reports)
    }

    fn time_trackers(&self, engine: &Engine, trackers: &[TrackMethod], duration: Duration) -> Result<Vec<Value>> {
        let (clip, mut reports) = (ThermalClip::crowded()?, Vec::new());
        for &method in trackers {
            let timing = time_tracker(engine, &clip, &TrackSettings { method, ..TrackSettings::default() }, duration)?;
            if !self.json {
                let TrackTiming { frame_ms, latency, live_dots, ref costs, frames } = timing;
                writeln!(
                    stdout(),
                    "{method}, {} thermal frames with {live_dots:.0} live dots, on {engine}",
                    clip.size
                )?;
                writeln!(
                    stdout(),
                    "  {:20} {frame_ms:9.4} ms a frame, {:.0} a second",
                    "with read-back",
                    1e3 / frame_ms
                )?;
                print_latency("computing", &latency)?;
                print_costs("for each frame", costs, frames, engine.time_kernels(false))?;
            }
            reports.push(json!({ "tracker": method.to_string(), "size": clip.size, "timing": timing }));
        }
        Ok(reports)
    }

    fn check_shaders(&self) -> Result<()> {
        let (gpu, mut out) = (Engine::new(Backend::Gpu)?, stdout());
        let found = check(&gpu, &CHECK_SIZES)?;
        if self.json {
            writeln!(out, "{:#}", json!({ "engine": gpu.to_string(), "kernels": found }))?;
        } else {
            writeln!(out, "Relative RMS error of each shader against its twin, on {gpu}")?;
            for found in &found {
                let verdict = if found.holds() { "ok" } else { "TOO LARGE" };
                writeln!(
                    out,
                    "  {:20} {:8.1e}  at most {:5.0e}  {verdict}",
                    found.kernel, found.error, found.tolerance
                )?;
            }
        }
        ensure!(
            found.iter().all(|found| found.holds()),
            "shaders and twins differ on {gpu}; use --backend cpu, and please report it"
        );
        Ok(())
    }
}

fn print_timing(timing: &Timing, has_timestamps: bool) -> std::io::Result<()> {
    for (name, ms) in [("resident", timing.resident_ms), ("with read-back", timing.read_back_ms)] {
        writeln!(stdout(), "  {name:20} {ms:9.4} ms an image, {:.0} a second", 1e3 / ms)?;
    }
    print_latency("look-ahead at 20 kHz", &timing.look_ahead)?;
    print_latency("computing", &timing.computing)?;
    print_costs("for each image", &timing.costs, timing.images, has_timestamps)
}

fn print_latency(name: &str, Latency { p50, p99 }: &Latency) -> std::io::Result<()> {
    writeln!(stdout(), "  {name:20} {p50:9.4} ms at the 50th percentile, {p99:.4} at the 99th")
}

fn print_costs(title: &str, costs: &Costs, images: u64, has_timestamps: bool) -> std::io::Result<()> {
    let (images, mut out) = (images as f64, stdout());
    writeln!(out, "  {title:20} {:>9} {:>9} {:>11}", "ms", "MB", "dispatches")?;
    let seconds = costs.kernels.values().map(|cost| cost.seconds).sum();
    let kernels = costs.kernels.iter().map(|(name, cost)| (*name, cost.seconds, cost.bytes, cost.dispatches));
    for (name, seconds, bytes, dispatches) in
        kernels.chain([("all, and uploads", seconds, costs.traffic(), costs.dispatches())])
    {
        let ms = if has_timestamps { format!("{:.4}", 1e3 * seconds / images) } else { "untimed".into() };
        writeln!(out, "    {name:18} {ms:>9} {:9.2} {:11.2}", bytes as f64 / 1e6 / images, dispatches as f64 / images)?;
    }
    writeln!(out)
}
