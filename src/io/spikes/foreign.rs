//! Files that people take for spike recordings, and what to do with each.

use std::path::Path;

use crate::Result;
use crate::error::bad_input;

pub fn refuse_other_formats(path: &Path, opening: &[u8]) -> Result<()> {
    let text = encoding_rs::UTF_8.decode(opening).0;
    // The sample may end inside a character.
    let is_text = text
        .trim_end_matches('\u{fffd}')
        .chars()
        .all(|letter| letter != '\u{fffd}' && (letter.is_whitespace() || !letter.is_control()));
    let what = if opening.starts_with(b"version https://git-lfs") {
        "a Git LFS pointer, not the recording; fetch that with git lfs pull"
    } else if opening.starts_with(b"\x89HDF\r\n\x1a\n") || opening.starts_with(b"MATLAB ") {
        "HDF5 or MATLAB data; in Python, read its spikes (often raw_spike) with h5py or scipy.io, and numpy.save them"
    } else if opening.starts_with(b"\x1f\x8b\x08\x00") || opening.starts_with(b"\x1f\x8b\x08\x08") {
        "compressed with gzip; pipe it in with zcat FILE | spikeglow reconstruct -"
    } else if [&b"\x89PNG"[..], b"\xff\xd8\xff\xe0", b"\xff\xd8\xff\xe1"].iter().any(|magic| opening.starts_with(magic))
        || opening.get(4..8) == Some(b"ftyp")
    {
        "a picture or a video, not spikes; spikeglow simulate spikes can record it"
    } else if is_text && text.contains([' ', '\n']) && text.contains(char::is_alphanumeric) {
        "text, not a spike stream; check that it is the right file, and fully downloaded"
    } else {
        return Ok(());
    };
    Err(bad_input!("{path:?} is {what}"))
}
