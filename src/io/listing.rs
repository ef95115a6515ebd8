//! The files in a folder, in the order of their numbers.

use std::path::{Path, PathBuf};

use super::extension;
use crate::{Error, Result};

/// A folder's files with one of these extensions, with 10 after 9. Hidden files are left out.
pub fn numbered_files(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    files_where(folder, |path| extensions.contains(&&*extension(path)))
}

/// As [`numbered_files`], for any test of a file.
pub(super) fn files_where(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(Error::reading(folder))?;
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    files.retain(|path| !name(path).starts_with('.') && path.is_file() && is_wanted(path));
    // Without leading zeros, natural order is numeric order however the numbers are padded.
    files.sort_by(|a, b| natord::compare_ignore_case(name(a).trim_start_matches('0'), name(b).trim_start_matches('0')));
    Ok(files)
}
