//! Tracks the dots in a thermal video, and prints how many sightings there were.
//!
//! `cargo run --release --example track -- carpet/frames.npy --dots carpet/dots.csv`

use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use spikeglow::io::{ProjectionLog, ThermalVideo};
use spikeglow::thermal::{Reversal, TrackMethod, TrackSettings, Tracker};
use spikeglow::{Backend, Engine, Error};

#[derive(Parser)]
struct Args {
    frames: PathBuf,
    #[arg(long, default_value = "auto")]
    backend: Backend,
    #[arg(long)]
    dots: Option<PathBuf>,
    #[arg(long, default_value_t = 1)]
    step: u64,
    #[arg(long, default_value = "centre")]
    tracker: TrackMethod,
    #[arg(long, default_value = "model")]
    reversal: Reversal,
}

fn main() -> Result<(), Error> {
    let Args { frames, backend, dots, step, tracker: method, reversal } = Args::parse();
    let engine = Engine::new(backend)?;
    let start = Instant::now();

    let mut video = ThermalVideo::open(&frames, None)?;
    let aims = dots.map(|log| ProjectionLog::aims_for(&video, &log, None)).transpose()?;
    let settings = TrackSettings { method, reversal, step, ..TrackSettings::default() };
    let mut sightings = 0;
    let summary = Tracker::new(&engine, video.size(), aims, &settings)?.run(&mut video, |tracked| {
        sightings += tracked.sightings.len();
        Ok::<_, Error>(())
    })?;
    println!("{sightings} sightings of {} dots, in {} s", summary.tracks, start.elapsed().as_secs_f64());
    Ok(())
}
