//! The outputs of `spikeglow track` that hold a picture of each frame.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use image::GrayImage;

use crate::io::{Draft, Output, OutputKind, OutputOptions, Samples};
use crate::thermal::{Stretch, TrackedFrame, Trails};
use crate::{Error, ImageLayout, Size};

#[derive(clap::Args)]
#[group(id = "views")]
pub struct Args {
    /// Draw the tracks over the frames
    #[arg(long, value_name = "OUTPUT")]
    pub video: Option<PathBuf>,
    /// Save the heatmap of where the laser aimed
    #[arg(long, value_name = "OUTPUT", requires = "dots")]
    pub heatmap: Option<PathBuf>,
    /// Save the reversed frames
    #[arg(long, value_name = "OUTPUT")]
    pub reversed: Option<PathBuf>,
    #[command(flatten)]
    options: OutputOptions,
}

struct View {
    output: Output,
    is_array: bool,
    staged: Option<Staged>,
}

/// A folder's pictures, which wait beside a draft until the run has succeeded.
struct Staged {
    draft: Draft,
    destination: PathBuf,
}

impl Staged {
    fn new(destination: &Path) -> Result<Self> {
        let destination = std::path::absolute(destination)?;
        let existing = destination.ancestors().find(|folder| folder.exists()).unwrap_or(&destination);
        Ok(Self { draft: Draft::new(&existing.join(".pictures"))?, destination })
    }

    fn folder(&self) -> PathBuf {
        self.draft.path().with_file_name("pictures/")
    }

    fn commit(self) -> Result<()> {
        let moved = || {
            fs::create_dir_all(&self.destination)?;
            let pictures: Vec<_> = self.folder().read_dir()?.collect::<Result<_, _>>()?;
            pictures
                .iter()
                .try_for_each(|picture| fs::rename(picture.path(), self.destination.join(picture.file_name())))
        };
        Ok(moved().map_err(Error::writing(&self.destination))?)
    }
}

impl View {
    fn create(path: &Path, size: Size, channels: u32, options: &OutputOptions) -> Result<Self> {
        let kind = OutputKind::of(path)?;
        ensure!(
            !matches!(kind, OutputKind::Picture | OutputKind::Pipe),
            "{path:?} can't hold a picture of every frame; use NAME.mp4, .mkv, .gif, .npy or FOLDER/"
        );
        let is_array = kind == OutputKind::Array;
        let layout = ImageLayout { size, channels, sample_bytes: if is_array { 4 } else { 1 } };
        let staged = (kind == OutputKind::Folder).then(|| Staged::new(path)).transpose()?;
        let path = staged.as_ref().map_or(path.into(), Staged::folder);
        Ok(Self { output: Output::create(&path, layout, None, options)?, is_array, staged })
    }

    /// An array takes the values themselves.
    fn write(&mut self, frame: u64, values: Vec<f32>, picture: impl FnOnce(Vec<f32>) -> Vec<u8>) -> Result<()> {
        let bytes = if self.is_array { bytemuck::pod_collect_to_vec(&values) } else { picture(values) };
        Ok(self.output.write(frame, &bytes)?)
    }
}

pub struct Views {
    size: Size,
    drawn: Option<View>,
    heatmap: Option<View>,
    reversed: Option<View>,
    trails: Trails,
    reversed_stretch: Stretch,
}

impl Views {
    pub fn create(Args { video, heatmap, reversed, options }: &Args, size: Size) -> Result<Self> {
        let view = |path: &Option<PathBuf>, channels| {
            path.as_deref().map(|path| View::create(path, size, channels, options)).transpose()
        };
        let (drawn, heatmap, reversed) = (view(video, 3)?, view(heatmap, 1)?, view(reversed, 1)?);
        Ok(Self { size, drawn, heatmap, reversed, trails: Trails::default(), reversed_stretch: Stretch::default() })
    }

    /// `picture` is the frame's own, for the tracks to be drawn on.
    pub fn add(&mut self, tracked: TrackedFrame, picture: Option<&GrayImage>) -> Result<()> {
        if let (Some(view), Some(picture)) = (&mut self.drawn, picture) {
            self.trails.add(&tracked.sightings);
            let pixels = self.trails.over(picture).into_raw();
            let values = pixels.iter().take_while(|_| view.is_array).map(|&value| f32::from(value) / 255.0);
            view.write(tracked.frame, values.collect(), |_| pixels)?;
        }
        if let (Some(view), Some(heat)) = (&mut self.heatmap, tracked.heatmap) {
            view.write(tracked.frame, heat, |heat| heat.iter().map(|heat| (255.0 * heat + 0.5) as u8).collect())?;
        }
        if let (Some(view), Some(counts)) = (&mut self.reversed, tracked.reversed) {
            let picture = |counts| self.reversed_stretch.picture(&Samples::Floats(counts), self.size).into_raw();
            view.write(tracked.frame, counts, picture)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        for View { output, staged, .. } in [self.drawn, self.heatmap, self.reversed].into_iter().flatten() {
            output.finish()?;
            staged.map_or(Ok(()), Staged::commit)?;
        }
        Ok(())
    }
}
