//! Tracking dots in thermal video, and calibrating its camera.

use std::path::PathBuf;

use anyhow::anyhow;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use spikeglow::cli::{Board, Tracking};
use spikeglow::io::{ProjectionLog, ThermalVideo};
use spikeglow::metrics;
use spikeglow::thermal::{Aim, Camera, CameraFit, Sighting, Tracker};

use crate::arrays::{Array, Source, shaped};
use crate::errors::Result;
use crate::options::{Computed, Words, parse};
use crate::process::{check_signals, engine, on_pool};

/// The columns of `tracks.csv`.
pub type Row = [f64; 5];

pub fn row_of(&Sighting { track, frame, place: [x, y], zncc }: &Sighting) -> Row {
    [track as f64, frame as f64, x.into(), y.into(), zncc.into()]
}

pub fn matrix_of(&Camera { focal: [fx, fy], centre: [cx, cy], .. }: &Camera) -> [[f64; 3]; 3] {
    [[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]]
}

#[derive(FromPyObject)]
pub enum Log {
    Path(PathBuf),
    Rows(Vec<[f64; 3]>),
}

#[pyfunction]
pub fn track(py: Python, frames: Source, log: Option<Log>, galvo: Option<PathBuf>, words: Words) -> Result<Array<f64>> {
    let Computed::<Tracking> { options, compute } = parse(words)?;
    if galvo.is_some() && !matches!(log, Some(Log::Path(_))) {
        Err(anyhow!("--galvo needs a log in volts; give its file as --dots"))?;
    }
    let (engine, mut rows) = (engine(py, compute.backend)?, Vec::new());
    let mut video = match frames {
        // A folder's pictures are opened in parallel.
        Source::Path(path) => on_pool(py, |_| Ok(ThermalVideo::open(&path, options.key.as_deref())?))?,
        Source::Blocks(_) if options.key.is_some() => Err(anyhow!("the array is not a .npz archive; leave out --key"))?,
        Source::Blocks(blocks) => py.detach(|| ThermalVideo::from_array(blocks.into()))?,
    };
    py.detach(|| -> Result<()> {
        let size = video.size();
        let aims = match log {
            None => None,
            Some(Log::Path(path)) => Some(ProjectionLog::aims_for(&video, &path, galvo.as_deref())?),
            Some(Log::Rows(rows)) => {
                let aims: Vec<_> = rows.iter().map(|&[time, x, y]| Aim { time, place: [x as f32, y as f32] }).collect();
                ProjectionLog::check_fits(&aims, size, video.length())?;
                Some(aims)
            }
        };
        let summary = Tracker::new(engine, size, aims, &options.settings()?)?.run(&mut video, |tracked| {
            rows.extend(tracked.sightings.iter().map(row_of));
            check_signals()
        })?;
        log::info!("{summary}");
        Ok(())
    })?;
    let shape = [rows.len(), 5];
    shaped(py, rows.into_flattened(), &shape)
}

/// The usable sightings for each dot, and the share of strays. The columns are track, frame, x and y.
#[pyfunction]
pub fn track_quality(py: Python, found: PyReadonlyArray2<f64>, truth: PyReadonlyArray2<f64>, dots: u64) -> (f64, f64) {
    let [found, truth] = [found, truth].map(|table| {
        let sighting = |row: numpy::ndarray::ArrayView1<f64>| Sighting {
            track: row[0] as u64,
            frame: row[1] as u64,
            place: [row[2] as f32, row[3] as f32],
            zncc: 1.0,
        };
        table.as_array().rows().into_iter().map(sighting).collect::<Vec<_>>()
    });
    let quality = py.detach(|| metrics::track_quality(&found, &truth, dots));
    (quality.usable, quality.strays)
}

/// The matrix, the distortion and the residual.
#[pyfunction]
pub fn calibrate_camera(py: Python, folder: PathBuf, words: Words) -> Result<([[f64; 3]; 3], [f64; 5], f64)> {
    let board: Board = parse(words)?;
    let fit =
        on_pool(py, |_| Ok(CameraFit::measure(&Board::views_in(&folder)?, board.grid()?, board.centres, || ())?))?;
    Ok((matrix_of(&fit.camera), fit.camera.distortion, fit.residual))
}
