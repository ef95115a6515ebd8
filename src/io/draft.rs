//! Files that get their name only once they are whole.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// A hidden file beside its destination. Dropping it removes it, and leaves the destination as it was.
pub struct Draft {
    file: NamedTempFile,
    destination: PathBuf,
}

impl Draft {
    /// Fails at once where the destination couldn't be written.
    pub fn new(destination: &Path) -> Result<Self> {
        let failed = Error::writing(destination);
        // A link is written through, not replaced.
        let destination = destination.canonicalize().unwrap_or_else(|_| destination.into());
        let mut builder = tempfile::Builder::new();
        match destination.metadata() {
            Ok(existing) if !existing.is_file() => {
                return Err(failed(std::io::Error::other("it is not a regular file")));
            }
            Ok(existing) if existing.permissions().readonly() => {
                return Err(failed(ErrorKind::PermissionDenied.into()));
            }
            Ok(existing) => _ = builder.permissions(existing.permissions()),
            #[cfg(unix)]
            Err(_) => _ = builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666)),
            #[cfg(not(unix))]
            Err(_) => {}
        }
        let folder = destination.parent().unwrap_or(&destination);
        let file = builder.prefix(".spikeglow-").tempfile_in(folder).map_err(|cause| failed(cause.kind().into()))?;
        Ok(Self { file, destination })
    }

    /// Writes a whole file.
    pub fn save(destination: &Path, bytes: &[u8]) -> Result<()> {
        let mut draft = Self::new(destination)?;
        draft.append(bytes)?;
        draft.commit()
    }

    /// Adds bytes.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.edit(|file| file.write_all(bytes))
    }

    pub(super) fn edit<R>(&mut self, change: impl FnOnce(&mut File) -> std::io::Result<R>) -> Result<R> {
        change(self.file.as_file_mut()).map_err(Error::writing(&self.destination))
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        self.file
            .persist(&self.destination)
            .map(drop)
            .map_err(|failure| Error::writing(&self.destination)(failure.error))
    }
}
