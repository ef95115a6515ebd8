//! `spikeglow bench`

use std::io::{Write, stdout};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::json;
use spikeglow::bench::{CHECK_SIZES, Clip, Timing, check, time_method};
use spikeglow::{Backend, Cfa, Encoding, Engine, Method, Settings, Size, Tone};

use crate::common::Compute;

/// Measure throughput, latency and time per kernel, on generated input
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spikeglow bench
  spikeglow bench --method tfi --size 400x250 --cfa none --json
  spikeglow bench --check")]
pub struct Args {
    /// Methods to measure, with commas between [default: all]
    #[arg(long, value_delimiter = ',')]
    method: Vec<Method>,
    /// The sensor's size
    #[arg(long, default_value = "1000x1000", value_name = "WxH")]
    size: Size,
    /// The sensor's colour pattern
    #[arg(long, default_value = "rggb")]
    cfa: Cfa,
    /// Frames computed together, up to 32 [default: to suit the back end]
    #[arg(long)]
    batch: Option<u32>,
    /// The length of each of a method's four passes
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
        let clip = Clip::new(&Engine::cpu(0)?, self.size, self.cfa, 64)?;
        let encoding = Encoding::U8(Tone { gains: [1.0 / clip.sensor.light; 3], gamma: 2.2 });
        let mut reports = Vec::new();
        for &method in if self.method.is_empty() { Method::value_variants() } else { &self.method } {
            let settings = Settings { method, cfa: self.cfa, encoding, batch: self.batch, ..Settings::default() };
            let timing = time_method(&engine, &clip, &settings, duration)?;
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
        if self.json {
            writeln!(
                stdout(),
                "{:#}",
                json!({ "engine": engine.to_string(), "size": self.size, "cfa": self.cfa, "methods": reports })
            )?;
        }
        Ok(())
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
    let (Timing { look_ahead, computing, costs, .. }, images, mut out) = (timing, timing.images as f64, stdout());
    for (name, ms) in [("resident", timing.resident_ms), ("with read-back", timing.read_back_ms)] {
        writeln!(out, "  {name:20} {ms:9.4} ms an image, {:.0} a second", 1e3 / ms)?;
    }
    for (name, latency) in [("look-ahead at 20 kHz", look_ahead), ("computing", computing)] {
        writeln!(out, "  {name:20} {:9.4} ms at the 50th percentile, {:.4} at the 99th", latency.p50, latency.p99)?;
    }
    writeln!(out, "  {:20} {:>9} {:>9} {:>11}", "for each image", "ms", "MB", "dispatches")?;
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
