//! `spikeglow devices`

use std::io::Write;

use crate::{Backend, Engine};

pub fn run() -> anyhow::Result<()> {
    let (mut out, adapters) = (std::io::stdout(), crate::adapters());
    for adapter in &adapters {
        writeln!(out, "{adapter}: {}, buffers up to {} MiB", adapter.driver, adapter.buffer_limit >> 20)?;
    }
    match adapters.first() {
        Some(adapter) => writeln!(out, "--backend gpu takes {adapter}")?,
        None => writeln!(out, "no adapter, so --backend gpu fails")?,
    }
    Ok(writeln!(out, "--backend auto takes {}", Engine::new(Backend::Auto)?)?)
}
