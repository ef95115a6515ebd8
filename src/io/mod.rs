//! Recordings and other files. Spikes open as a [`Recording`], and thermal frames as a [`ThermalVideo`].

mod album;
mod bytes;
mod colmap;
mod dataset;
mod draft;
mod flo;
mod listing;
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

#[doc(hidden)]
pub use colmap::ColmapExport;
pub(crate) use dataset::{LabelledClip, labelled_clips, simulated_truths, truth_folder};
#[doc(hidden)]
pub use draft::Draft;
pub(crate) use draft::discard_drafts_and_exit;
pub use flo::{read_flo, write_flo};
#[doc(hidden)]
pub use listing::numbered_files;
pub(crate) use numpy::floats_of;
#[doc(hidden)]
pub use numpy::{Elements, LazyArray};
pub(crate) use output::{Output, OutputKind, OutputOptions};
#[doc(hidden)]
pub use picture::{picture_of, read_picture};
pub(crate) use picture::{write_image, write_picture};
#[doc(hidden)]
pub use projection_log::LogUnit;
pub use projection_log::ProjectionLog;
#[doc(hidden)]
pub use sheet::Crop;
pub(crate) use sheet::Sheet;
#[doc(hidden)]
pub use spikes::Sidecar;
pub use spikes::{Evidence, Findings, OpenOptions, Packed, Recording};
#[doc(hidden)]
pub use stack::NpyStack;
pub use thermal::{FrameState, Samples, ThermalVideo};
pub(crate) use tracks::TracksFile;
#[doc(hidden)]
pub use video::VideoReader;

/// A path's extension in lower case, or nothing.
#[doc(hidden)]
pub fn extension(path: &std::path::Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Parses so many numbers, separated by commas.
pub(crate) fn numbers<const N: usize>(text: &str) -> Result<[f32; N], String> {
    let numbers: Option<Vec<f32>> =
        text.split(',').map(|part| part.trim().parse().ok().filter(|x: &f32| x.is_finite())).collect();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| format!("give {N} numbers with commas between"))
}
