//! `spikeglow track`

mod views;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use views::Views;

use crate::Size;
use crate::cli::common::{Compute, load_weights, progress, refuse_overwriting};
use crate::io::{ColmapExport, ProjectionLog, ThermalVideo, TracksFile};
use crate::thermal::{Camera, Reversal, Stretch, TrackMethod, TrackSettings, TrackedFrame, Tracker};

/// Track laser-painted dots in thermal video
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spikeglow track frames/ -o tracks.csv --video tracks.mp4
  spikeglow track frames.npy --dots dots.csv --camera camera.yaml --colmap scene/ -o tracks.csv
  spikeglow track boson.npz --dots volts.csv --galvo galvo.json --step 3 -o tracks.csv")]
pub struct Args {
    /// A folder of frames, a multi-page TIFF, a .npy or .npz, or a video
    frames: PathBuf,
    /// CSV with the columns track,frame,x,y,zncc, or - for standard output
    #[arg(short, long)]
    output: PathBuf,
    /// The projection log: CSV with the columns time,x,y in frames and pixels, or time,vx,vy with --galvo
    #[arg(long, value_name = "CSV")]
    dots: Option<PathBuf>,
    /// The galvo's calibration, which turns a log's volts into pixels
    #[arg(long, value_name = "JSON", requires = "dots")]
    galvo: Option<PathBuf>,
    /// Write a COLMAP project of the tracks in this folder
    #[arg(long, value_name = "FOLDER")]
    colmap: Option<PathBuf>,
    /// The camera's calibration, for COLMAP; tracks stay in the frames' own pixels
    #[arg(long, value_name = "YAML")]
    camera: Option<PathBuf>,
    #[command(flatten)]
    tracking: Tracking,
    #[command(flatten, next_help_heading = "Pictures, each as NAME.mp4, .mkv, .gif, .npy or FOLDER/")]
    views: views::Args,
}

#[derive(clap::Args)]
pub struct Tracking {
    /// The array to take from a .npz, where several could be the frames
    #[arg(long)]
    pub key: Option<String>,
    /// Use frames 0, M, 2M and so on
    #[arg(long, default_value_t = 1, value_name = "M", value_parser = clap::value_parser!(u64).range(1..))]
    step: u64,
    /// How a dot's place is found
    #[arg(long, value_enum, default_value_t)]
    tracker: TrackMethod,
    /// How a frame is made to look like the one before, for --tracker lk and --reversed
    #[arg(long, value_enum, default_value_t)]
    reversal: Reversal,
    /// Your own weights for --reversal net, from spikeglow-train
    #[arg(long, value_name = "NAME.safetensors")]
    weights: Option<PathBuf>,
}

impl Tracking {
    pub fn settings(&self) -> Result<TrackSettings> {
        let weights = load_weights(self.weights.as_slice())?.pop();
        Ok(TrackSettings {
            method: self.tracker,
            reversal: self.reversal,
            weights,
            step: self.step,
            ..Default::default()
        })
    }
}

impl Args {
    fn camera(&self, size: Size) -> Result<Option<Camera>> {
        let Some(path) = &self.camera else { return Ok(None) };
        let camera = Camera::load(path)?;
        camera.check_fits(size)?;
        if self.colmap.is_none() {
            log::warn!("warning: only --colmap uses --camera; the tracks stay in the frames' own pixels");
        }
        Ok(Some(camera))
    }

    fn refuse_losses(&self) -> Result<()> {
        let mut inputs = ThermalVideo::files(&self.frames)?;
        inputs.extend(
            [&self.dots, &self.galvo, &self.camera, &self.tracking.weights]
                .into_iter()
                .flatten()
                .chain([&self.frames])
                .cloned(),
        );
        // A folder of pictures replaces files that are named by a number.
        let is_numbered =
            |path: &&PathBuf| path.file_stem().is_some_and(|stem| stem.to_string_lossy().parse::<u64>().is_ok());
        let numbered =
            inputs.iter().filter(is_numbered).filter_map(|path| Some(path.canonicalize().ok()?.parent()?.into()));
        let folders: BTreeSet<PathBuf> = numbered.collect();
        let images = self.colmap.as_ref().map(|folder| folder.join("images"));
        let views::Args { video, heatmap, reversed, .. } = &self.views;
        let mut named = BTreeSet::new();
        for output in [video, heatmap, reversed, &images].into_iter().flatten().chain([&self.output]) {
            if output.exists() {
                inputs.iter().chain(&folders).try_for_each(|input| refuse_overwriting(input, output))?;
            }
            let whole = output.canonicalize().or_else(|_| std::path::absolute(output))?;
            ensure!(named.insert(whole), "{output:?} is named twice; choose another output");
        }
        Ok(())
    }

    pub fn run(self, compute: &Compute) -> Result<()> {
        self.refuse_losses()?;
        let mut video = ThermalVideo::open(&self.frames, self.tracking.key.as_deref())?;
        let aims = self.dots.as_deref().map(|log| ProjectionLog::aims_for(&video, log, self.galvo.as_deref()));
        let (size, aims) = (video.size(), aims.transpose()?);
        let camera = self.camera(size)?;
        let settings = TrackSettings {
            keep_samples: self.views.video.is_some() || self.colmap.is_some(),
            keep_heatmap: self.views.heatmap.is_some(),
            keep_reversed: self.views.reversed.is_some(),
            ..self.tracking.settings()?
        };
        let colmap = self.colmap.as_deref().map(|folder| ColmapExport::create(folder, size, camera.as_ref()));
        let (mut colmap, mut tracks) = (colmap.transpose()?, TracksFile::create(&self.output)?);
        let (mut views, mut stretch) = (Views::create(&self.views, size)?, Stretch::default());

        let tracker = Tracker::new(&compute.engine()?, size, aims, &settings)?;
        let bar = progress(video.length(), "frames");
        let summary = tracker.run(&mut video, |tracked: TrackedFrame| {
            tracks.write(&tracked.sightings)?;
            let picture = tracked.samples.as_ref().map(|samples| stretch.picture(samples, size));
            if let (Some(colmap), Some(picture)) = (&mut colmap, &picture) {
                colmap.add_frame(tracked.frame, picture, &tracked.sightings)?;
            }
            bar.set_position(tracked.frame + 1);
            views.add(tracked, picture.as_ref())
        })?;
        drop(bar);
        tracks.finish()?;
        views.finish()?;
        log::info!("{summary}");
        if let Some(colmap) = colmap {
            let command = colmap.mapper_command();
            colmap.finish()?;
            log::info!("For the camera's path, run: {command}");
        }
        Ok(())
    }
}
