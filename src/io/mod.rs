//! Formats in and out.

mod bytes;
mod colmap;
mod dataset;
mod draft;
mod flo;
mod numpy;
mod output;
mod picture;
mod projection_log;
mod sheet;
mod spikes;
mod stack;
mod thermal;
mod tracks;
mod video;

pub use colmap::ColmapExport;
pub use dataset::{LabelledClip, labelled_clips, simulated_truths, truth_folder};
pub use draft::{Draft, discard_drafts_and_exit};
pub use flo::{read_flo, write_flo};
pub use numpy::LazyArray;
pub(crate) use numpy::floats_of;
pub use output::{Output, OutputKind, OutputOptions};
pub use picture::{numbered_files, picture_of, read_picture, write_picture};
pub use projection_log::{LogUnit, ProjectionLog};
pub use sheet::{Crop, Picture, Sheet};
pub use spikes::{Evidence, Findings, OpenOptions, Packed, Recording, Sidecar};
pub use stack::NpyStack;
pub use thermal::{FrameState, Samples, ThermalVideo};
pub use tracks::TracksFile;
pub use video::VideoReader;

/// A path's extension in lower case, or nothing.
pub fn extension(path: &std::path::Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Parses so many numbers, separated by commas.
pub(crate) fn numbers<const N: usize>(text: &str) -> Result<[f32; N], String> {
    let numbers: Option<Vec<f32>> =
        text.split(',').map(|part| part.trim().parse().ok().filter(|x: &f32| x.is_finite())).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| format!("give {N} numbers with commas between"))
}
