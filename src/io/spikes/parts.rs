//! Where a recording's bytes are: in a file, in a folder's numbered parts, or in a pipe.

use std::path::{Path, PathBuf};

use crate::error::require;
use crate::io::bytes::{Bytes, Files, Stream};
use crate::io::numbered_files;
use crate::{Error, Result};

/// The bytes, and a few words on where they are if that isn't one file.
pub fn bytes_at(path: &Path) -> Result<(Box<dyn Bytes>, String)> {
    let piped = |reader| Ok((Box::new(Stream::pipe(path, reader)) as _, " from a pipe".into()));
    if path == "-" {
        return piped(Box::new(std::io::stdin()));
    }
    let kind = path.metadata().map_err(Error::reading(path))?;
    if kind.is_dir() {
        let parts = parts_in(path)?;
        let container = format!(" in {} files", parts.len());
        Ok((Box::new(Files::new(parts)?), container))
    } else if kind.is_file() {
        Ok((Box::new(Files::new(vec![path.into()])?), String::new()))
    } else {
        piped(Box::new(std::fs::File::open(path).map_err(Error::reading(path))?))
    }
}

/// The files of a folder that is one stream: alike in name, but for a number that goes up evenly.
fn parts_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let parts = numbered_files(folder, &["dat"])?;
    require!(
        !parts.is_empty(),
        "{folder:?} holds no .dat files; give a recording, or a folder of 0.dat, 1.dat and so on"
    );
    let split = |path: &PathBuf| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.trim_end_matches(|letter: char| letter.is_ascii_digit());
        (name.to_lowercase(), stem[name.len()..].parse::<i128>().ok())
    };
    let mut step = None;
    for [earlier, later] in parts.array_windows() {
        let ((name, number), (next_name, next_number)) = (split(earlier), split(later));
        let gap =
            next_number.zip(number).map(|(next, number)| next - number).filter(|gap| name == next_name && *gap > 0);
        require!(gap.is_some(), "{earlier:?} and {later:?} are not numbered parts of one stream; give one file");
        require!(
            *step.get_or_insert(gap) == gap,
            "the parts around {earlier:?} are unevenly numbered, so one is missing; restore it, or move those after the gap"
        );
    }
    Ok(parts)
}
