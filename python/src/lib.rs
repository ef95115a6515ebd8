//! `spikeglow._native`: hands arrays and options from the package in `python/spikeglow` to the library.

mod arrays;
mod errors;
mod options;
mod pictures;
mod process;
mod reader;
mod simulate;
mod stream;
mod thermal;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::Write;

    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        options::{describe, resolve},
        pictures::{flow, normalised, psnr, ssim},
        reader::{Reader, load_calibration, save_calibration},
        simulate::{simulate, simulate_thermal},
        stream::Stream,
        thermal::{calibrate_camera, track, track_quality},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and gives its exit code.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        let code = py.detach(|| spikeglow::cli::main(arguments));
        // Python's exit doesn't flush Rust's buffer. A closed pipe is no failure.
        let _ = std::io::stdout().flush();
        code
    }
}
