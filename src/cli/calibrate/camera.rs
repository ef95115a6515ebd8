//! `spikeglow calibrate camera`

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};

use crate::Size;
use crate::cli::common::{grid_counts, progress, refuse_overwriting};
use crate::io::{Draft, ThermalVideo, extension};
use crate::thermal::{Camera, CameraFit, Centres, Grid, Outcome};

/// How the picture's default name ends. Such a file is never taken for a view.
const SHEET: &str = "detections.png";

/// Fit a camera's matrix and distortion to pictures of a circle grid
#[derive(clap::Args)]
#[command(after_help = "\
The circles may be dark or bright, and their rows straight or staggered. Take 10 views or more, with the board tilted \
in different directions, and near every corner of the picture.

Example:
  spikeglow calibrate camera views/ --grid 4x3 --pitch 0.09 -o camera.yaml")]
pub struct Args {
    /// Pictures of the board, 8- or 16-bit
    folder: PathBuf,
    #[command(flatten)]
    board: Board,
    /// NAME.yaml, in OpenCV's form
    #[arg(short, long)]
    output: PathBuf,
    /// Where to draw the circles and their residuals [default: NAME.detections.png]
    #[arg(long, value_name = "NAME.png")]
    picture: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Board {
    /// Circles in a row, and rows
    #[arg(long, value_name = "CxR", value_parser = grid_counts)]
    grid: Size,
    /// The distance between rows, in metres. A staggered row's circles are twice that apart
    #[arg(long, allow_negative_numbers = true)]
    pitch: f64,
    /// Which point of a circle's image stands for its centre
    #[arg(long, default_value = "ellipse")]
    pub centres: Centres,
}

impl Board {
    pub fn grid(&self) -> crate::Result<Grid> {
        Grid::new(self.grid, self.pitch)
    }

    pub fn views_in(folder: &Path) -> crate::Result<Vec<PathBuf>> {
        let mut views = ThermalVideo::files(folder)?;
        views.retain(|view| !view.to_string_lossy().ends_with(&format!(".{SHEET}")));
        Ok(views)
    }
}

impl Args {
    pub fn run(self) -> Result<()> {
        let Self { folder, board, output, picture } = self;
        let (grid, picture) = (board.grid()?, picture.unwrap_or_else(|| output.with_extension(SHEET)));
        ensure!(
            ["yaml", "yml"].contains(&&*extension(&output)),
            "can't save a camera as {output:?}; end the name in .yaml"
        );
        ensure!(extension(&picture) == "png", "can't save the picture as {picture:?}; end the name in .png");
        let views = Board::views_in(&folder)?;
        for output in [&output, &picture] {
            views.iter().try_for_each(|view| refuse_overwriting(view, output))?;
            Draft::new(output)?;
        }

        let bar = progress(Some(views.len() as u64), "pictures");
        let fit = CameraFit::measure(&views, grid, board.centres, || bar.inc(1))?;
        drop(bar);
        fit.camera.save(&output)?;
        // Choosing a filter for each row would take a third of the command's time.
        let mut png = Vec::new();
        fit.picture().write_with_encoder(PngEncoder::new_with_quality(
            &mut png,
            CompressionType::Fast,
            FilterType::Up,
        ))?;
        Draft::save(&picture, &png)?;
        log::info!("the circles and their residuals are drawn in {picture:?}");
        report(&fit)
    }
}

fn report(fit: &CameraFit) -> Result<()> {
    let mut out = stdout().lock();
    for view in &fit.views {
        let outcome = match &view.outcome {
            Outcome::Used { residual, distance } => format!("{residual:.3} px, at {distance:.2} m"),
            Outcome::Dropped => "dropped: its circles are wrongly ordered or misplaced".into(),
            Outcome::NoGrid { .. } => "no whole grid".into(),
            Outcome::Skipped(cause) => format!("skipped: {cause}"),
        };
        writeln!(out, "{}  {outcome}", view.path.file_name().unwrap_or_default().display())?;
    }
    let used = fit.views.iter().filter(|view| matches!(view.outcome, Outcome::Used { .. })).count();
    writeln!(out, "{used} of {} views used, {:.3} px RMS", fit.views.len(), fit.residual)?;
    let Camera { focal: [fx, fy], centre: [cx, cy], distortion: [k1, k2, p1, p2, k3], .. } = fit.camera;
    let [dfx, dfy, dcx, dcy] = fit.errors;
    writeln!(out, "fx {fx:.1} ± {dfx:.1}, fy {fy:.1} ± {dfy:.1}, cx {cx:.1} ± {dcx:.1}, cy {cy:.1} ± {dcy:.1}")?;
    Ok(writeln!(out, "k1 {k1:.4}, k2 {k2:.4}, p1 {p1:.5}, p2 {p2:.5}, k3 {k3:.4}")?)
}
