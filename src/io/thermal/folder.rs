//! Which files of a folder are frames, in what order, and what their numbers say of missing ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::page::{is_picture, opening_of};
use super::timeline::{Timeline, differences};
use crate::Result;
use crate::error::{bad_input, require};
use crate::io::extension;
use crate::io::listing::files_where;

/// Days of frames. Numbers from here on are clock times.
const LARGEST_COUNT: f64 = 1e7;

/// Files that are pictures by their name or their content.
pub fn pictures_in(folder: &Path) -> Result<Vec<PathBuf>> {
    const EXTENSIONS: [&str; 9] = ["tif", "tiff", "png", "pgm", "pnm", "ppm", "jpg", "jpeg", "bmp"];
    files_where(folder, |path| EXTENSIONS.contains(&&*extension(path)) || is_picture(&opening_of(path)))
}

/// A name without its numbers, and those. A name that is one decimal number, such as 12.25, is a time.
fn split_name(path: &Path) -> (String, Vec<f64>) {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = stem.replace(|letter: char| letter.is_ascii_digit() || letter == '.', "");
    let numbers = match stem.parse() {
        Ok(number) if words.is_empty() => vec![number],
        _ => stem.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect(),
    };
    (words, numbers)
}

/// A folder's frames in order, and their places if their numbers count frames.
pub fn frames_in(folder: &Path) -> Result<(Vec<PathBuf>, Option<Timeline>)> {
    let files = pictures_in(folder)?;
    let mut by_words = BTreeMap::<String, Vec<(Vec<f64>, &PathBuf)>>::new();
    for file in &files {
        let (words, numbers) = split_name(file);
        by_words.entry(words).or_default().push((numbers, file));
    }
    let mut series: Vec<_> = by_words.into_values().collect();
    series.sort_by_key(Vec::len);
    let mut frames = series.pop().ok_or_else(|| {
        bad_input!("{folder:?} holds no pictures; give the folder of TIFF, PNG or PGM frames itself, or one file")
    })?;
    if frames.len() == 1 {
        return Ok((files, None));
    }
    if let Some(other) = series.last() {
        let (frame, stray, strays) = (frames[0].1, other[0].1, files.len() - frames.len());
        require!(
            2 * other.len() <= frames.len(),
            "{frame:?} and {stray:?} start different series of pictures; give each video a folder of its own"
        );
        log::warn!("warning: pictures that aren't named like the frames are left out: {strays}, such as {stray:?}");
    }
    frames.sort_by(|a, b| a.0.partial_cmp(&b.0).expect("digits are never NaN"));
    for [(numbers, earlier), (next, later)] in frames.array_windows() {
        require!(numbers != next, "{earlier:?} and {later:?} have the same number; keep one file for each frame");
    }
    let timeline = frame_counts(&frames).map(|(counts, step)| {
        if counts[0] != 0 {
            log::info!("frame 0 is {:?}, the first in its folder", frames[0].1);
        }
        Timeline::new(&counts, step)
    });
    Ok((frames.into_iter().map(|(_, file)| file.clone()).collect(), timeline))
}

/// The first number in the names that changes, and its step, if it counts frames. A clock's steps are uneven.
fn frame_counts(frames: &[(Vec<f64>, &PathBuf)]) -> Option<(Vec<i64>, i64)> {
    let column = frames[0].0.iter().zip(&frames.last()?.0).position(|(first, last)| first != last)?;
    let count = |number: &f64| (number.fract() == 0.0 && *number < LARGEST_COUNT).then_some(*number as i64);
    let counts: Vec<i64> = frames.iter().map(|(numbers, _)| count(numbers.get(column)?)).collect::<Option<_>>()?;
    let step = differences(&counts).min().filter(|&step| step > 0)?;
    let is_even = differences(&counts).all(|difference| difference % step == 0);
    is_even.then_some((counts, step))
}
