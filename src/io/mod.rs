//! Formats in and out.

mod draft;
mod flo;
mod output;
mod picture;
mod recording;
mod sidecar;

pub use draft::Draft;
pub use flo::{read_flo, write_flo};
pub use output::{Output, OutputKind};
pub use picture::{numbered_files, picture_of, read_picture, write_picture};
pub use recording::{OpenOptions, Recording};
pub use sidecar::Sidecar;

/// A path's extension in lower case, or nothing.
pub fn extension(path: &std::path::Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
