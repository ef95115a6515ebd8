//! `tracks.csv`

use std::io::Write;
use std::path::Path;

use super::Draft;
use crate::thermal::Sighting;
use crate::{Error, Result};

/// Sightings as CSV with the columns `track,frame,x,y,zncc`. A file gets its name only once it is whole.
pub struct TracksFile {
    /// Without one, rows go to standard output.
    draft: Option<Draft>,
}

impl TracksFile {
    /// `-` is standard output.
    pub fn create(path: &Path) -> Result<Self> {
        let mut file = Self { draft: (path != "-").then(|| Draft::new(path)).transpose()? };
        file.append(b"track,frame,x,y,zncc\n")?;
        Ok(file)
    }

    /// Adds rows, with up to three decimals.
    pub fn write(&mut self, sightings: &[Sighting]) -> Result<()> {
        let mut rows = csv::Writer::from_writer(Vec::new());
        for &Sighting { track, frame, place: [x, y], zncc } in sightings {
            let [x, y, zncc] = [x, y, zncc].map(|number| (1e3 * f64::from(number)).round() / 1e3);
            rows.serialize((track, frame, x, y, zncc)).expect("memory takes every row");
        }
        self.append(&rows.into_inner().expect("memory takes every row"))
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.draft {
            Some(draft) => draft.append(bytes),
            None => std::io::stdout().write_all(bytes).map_err(Error::writing(Path::new("-"))),
        }
    }

    /// Completes the file.
    pub fn finish(self) -> Result<()> {
        self.draft.map_or(Ok(()), Draft::commit)
    }
}
