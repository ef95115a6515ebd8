//! Folders of clips with true images.

use std::path::{Path, PathBuf};

use super::{extension, numbered_files};
use crate::error::{bad_input, require};
use crate::{Error, Result};

/// A recording, and its true images by frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelledClip {
    /// The recording.
    pub spikes: PathBuf,
    /// Each frame, counted from 0, and its picture.
    pub truths: Vec<(u64, PathBuf)>,
}

/// The folder where `simulate spikes` keeps a recording's true images.
pub fn truth_folder(recording: &Path) -> PathBuf {
    recording.with_extension("truth")
}

/// The `FRAME.png` files there.
pub fn simulated_truths(recording: &Path) -> Result<Vec<(u64, PathBuf)>> {
    let folder = truth_folder(recording);
    let pictures = if folder.is_dir() { numbered_files(&folder, &["png"])? } else { Vec::new() };
    Ok(pictures.into_iter().filter_map(|path| Some((path.file_stem()?.to_str()?.parse().ok()?, path))).collect())
}

/// `NAME_key_idN.png` in the `gt` folder beside the recording's own, or beside the recording. N counts from 1.
fn field_truth(recording: &Path) -> Option<(u64, PathBuf)> {
    let frame = recording.file_stem()?.to_str()?.rsplit_once("key_id")?.1.parse::<u64>().ok()?.checked_sub(1)?;
    let beside = recording.with_extension("png");
    let apart = recording.parent()?.join("../gt").join(beside.file_name()?);
    [apart, beside].into_iter().find(|path| path.is_file()).map(|path| (frame, path))
}

/// Every `.dat` clip in a folder and the two levels below, or in its `test` part alone if it has one.
pub fn labelled_clips(folder: &Path) -> Result<Vec<LabelledClip>> {
    let test = folder.join("test");
    let folder = if test.is_dir() { &test } else { folder };
    let walk = walkdir::WalkDir::new(folder).follow_links(true).max_depth(3).sort_by_file_name().into_iter();
    let mut clips = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.'))
    {
        let spikes = entry.map_err(|cause| Error::reading(folder)(cause.into()))?.into_path();
        if extension(&spikes) == "dat" && spikes.is_file() {
            let truths: Vec<_> = simulated_truths(&spikes)?.into_iter().chain(field_truth(&spikes)).collect();
            // Leaving it out would change the means unnoticed.
            require!(
                !truths.is_empty(),
                "{spikes:?} has no true image, as gt/NAME_key_idN.png or NAME.truth/FRAME.png; add it, or move the clip"
            );
            clips.push(LabelledClip { spikes, truths });
        }
    }
    Some(clips)
        .filter(|clips| !clips.is_empty())
        .ok_or_else(|| bad_input!("{folder:?} holds no .dat clips; give a data set's folder"))
}
