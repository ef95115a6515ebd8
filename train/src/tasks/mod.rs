//! Each network's settings, design and examples.

mod net;
mod reversal;
mod ssl;

use anyhow::Result;
use rayon::prelude::*;
use spikeglow::Engine;
use spikeglow::cli::progress;

pub use net::Net;
pub use reversal::Reversal;
pub use ssl::Ssl;

/// Runs numbered jobs on every core, each with an engine of one thread, as their images are small.
fn prepare<R: Send>(count: u32, job: impl Fn(&Engine, u32) -> Result<R> + Sync) -> Result<Vec<R>> {
    let bar = progress(Some(count.into()), "examples made");
    let one = |index| job(&Engine::cpu(1)?, index).inspect(|_| bar.inc(1));
    (0..count).into_par_iter().with_max_len(1).map(one).collect()
}

/// Interleaved channels as planes.
fn planes(pixels: &[f32], channels: usize) -> Vec<f32> {
    (0..channels).flat_map(|channel| pixels.iter().skip(channel).step_by(channels).copied()).collect()
}

/// The runtime computes 16 channels at a time.
fn channels(text: &str) -> Result<u32, String> {
    let number = text.parse().ok().filter(|number: &u32| number.is_multiple_of(16) && (16..=1024).contains(number));
    number.ok_or_else(|| "give a multiple of 16, up to 1024".into())
}
