//! Reconstructs recordings, and prints the mean rate of each one's top left pixel.
//!
//! `cargo run --release --example reconstruct -- --method tfi --frames 0:100 car.dat`

use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use spikeglow::io::{OpenOptions, Recording};
use spikeglow::{Backend, Engine, Error, Frames, Method, Reconstructor, Settings};

#[derive(Parser)]
struct Args {
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    #[arg(long, default_value = "auto")]
    backend: Backend,
    #[arg(long, default_value = "fusion")]
    method: Method,
    #[arg(long)]
    frames: Option<Frames>,
    #[command(flatten)]
    open: OpenOptions,
}

fn main() -> Result<(), Error> {
    let Args { inputs, backend, method, frames, open } = Args::parse();
    let (engine, frames) = (Engine::new(backend)?, frames.unwrap_or(Frames::ALL));
    for input in inputs {
        let start = Instant::now();
        let mut recording = Recording::open(&input, &open)?;
        let settings = Settings { method, cfa: recording.cfa()?, frames, ..Settings::default() };
        let (mut count, mut sum) = (0, 0.0);
        Reconstructor::new(&engine, recording.layout(), &settings)?.run(&mut recording, |images| {
            for (_frame, rates) in images.rates()? {
                count += 1;
                sum += rates[0];
            }
            Ok::<_, Error>(())
        })?;
        println!("a mean rate of {} over {count} images, in {} s", sum / count as f32, start.elapsed().as_secs_f64());
    }
    Ok(())
}
