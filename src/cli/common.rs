//! What several commands share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use image::DynamicImage;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use same_file::Handle;

pub(crate) use crate::io::numbers;
use crate::io::{Recording, picture_of};
use crate::nn::Weights;
use crate::{Backend, Calibration, Engine, Frames, Method, Reconstructor, Settings};

#[derive(clap::Args)]
#[command(next_help_heading = "Computing")]
pub struct Compute {
    /// Where the kernels run
    #[arg(long, global = true, default_value = "auto")]
    pub backend: Backend,
}

impl Compute {
    pub fn engine(&self) -> Result<Engine> {
        let engine = Engine::new(self.backend)?;
        self.announce(&engine);
        Ok(engine)
    }

    /// Opens the engine on another thread, as a driver takes a while to load. It isn't announced.
    pub fn engine_during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(Engine, T)> {
        std::thread::scope(|scope| {
            let opening = scope.spawn(|| Engine::new(self.backend));
            let done = work()?;
            Ok((opening.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, done))
        })
    }

    /// Says what `auto` took.
    pub fn announce(&self, engine: &Engine) {
        log::log!(
            if self.backend == Backend::Auto { log::Level::Info } else { log::Level::Debug },
            "running on {engine}"
        );
    }
}

#[derive(clap::Args)]
pub struct Tuning {
    /// Frames that tfp and guided use
    #[arg(long, default_value_t = Settings::default().window)]
    window: u32,
    /// The sensor's correction, from calibrate spikes
    #[arg(long, value_name = "NAME.npz")]
    pub calibration: Option<PathBuf>,
    /// Your own weights for ssl or net, from spikeglow-train
    #[arg(long, value_name = "NAME.safetensors")]
    weights: Vec<PathBuf>,
}

impl Tuning {
    /// For at least one method.
    pub fn settings(&self, methods: &[Method]) -> Result<Settings> {
        let calibration = self.calibration.as_deref().map(Calibration::load).transpose()?.map(Arc::new);
        Ok(Settings {
            method: methods[0],
            beside: methods[1..].into(),
            window: self.window,
            calibration,
            weights: load_weights(&self.weights)?,
            ..Settings::default()
        })
    }
}

pub fn load_weights(paths: &[PathBuf]) -> Result<Vec<Arc<Weights>>> {
    paths.iter().map(|path| Ok(Arc::new(Weights::load(path)?))).collect()
}

pub fn warn_of_damage(recording: &Recording) {
    if let Some(damage) = recording.damage() {
        log::warn!("warning: {damage}");
    }
}

/// A bar on standard error, if that is a terminal.
pub fn progress(total: Option<u64>, unit: &'static str) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {human_pos}/{human_len} {msg}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {human_pos} {msg}"),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style).with_message(unit).with_finish(ProgressFinish::AndClear)
}

pub fn refuse_overwriting(input: &Path, output: &Path) -> Result<()> {
    let same = if input == "-" {
        // Opening a named pipe would wait for its writer.
        output.is_file() && Handle::stdin().is_ok_and(|input| Handle::from_path(output).is_ok_and(|own| own == input))
    } else {
        input.canonicalize().is_ok_and(|input| output.canonicalize().is_ok_and(|output| output == input))
    };
    ensure!(!same, "{output:?} is also an input; choose another output");
    Ok(())
}

/// Parses a grid's columns and rows.
pub fn grid_counts(text: &str) -> Result<crate::Size, &'static str> {
    text.parse().map_err(|_| "give the number in a row and the number of rows, such as 4x3")
}

/// One image of a recording, as a picture.
pub fn picture_at(engine: &Engine, recording: &mut Recording, frame: u64, settings: Settings) -> Result<DynamicImage> {
    let settings = Settings { cfa: recording.cfa()?, frames: Frames::only(frame)?, ..settings };
    let mut picture = DynamicImage::default();
    Reconstructor::new(engine, recording.layout(), &settings)?.run(recording, |images| {
        images.iter().for_each(|(_, bytes)| picture = picture_of(images.layout(), &bytes));
        anyhow::Ok(())
    })?;
    Ok(picture)
}
