//! Files that get their name only once they are whole.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::{Error, Result};

/// The folder of every draft that exists.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Removes every draft, and ends the process. For a Ctrl-C handler, as no destructor runs then.
pub fn discard_drafts_and_exit(code: i32) -> ! {
    // Holding the lock keeps other threads from starting new ones.
    let folders = FOLDERS.lock();
    for folder in folders.iter() {
        let _ = std::fs::remove_dir_all(folder);
    }
    std::process::exit(code)
}

/// A file in a hidden folder beside its destination. Dropping it removes both, and leaves the destination as it was.
pub struct Draft {
    /// Closed before its folder is removed.
    file: Option<File>,
    folder: TempDir,
    destination: PathBuf,
}

impl Draft {
    /// Fails at once where the destination couldn't be written.
    pub fn new(destination: &Path) -> Result<Self> {
        let failed = Error::writing(destination);
        // A link is written through, not replaced.
        let destination = destination.canonicalize().or_else(|_| std::path::absolute(destination)).map_err(&failed)?;
        let existing = destination.metadata().ok();
        match &existing {
            Some(existing) if !existing.is_file() => {
                return Err(failed(std::io::Error::other("it is not a regular file")));
            }
            Some(existing) if existing.permissions().readonly() => {
                return Err(failed(ErrorKind::PermissionDenied.into()));
            }
            _ => {}
        }
        let mut folders = FOLDERS.lock();
        let folder =
            tempfile::Builder::new().prefix(".spikeglow-").tempdir_in(destination.parent().unwrap_or(&destination));
        let folder = folder.map_err(|cause| failed(cause.kind().into()))?;
        let file = File::create(folder.path().join("draft")).map_err(&failed)?;
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions()).map_err(&failed)?;
        }
        folders.push(folder.path().into());
        Ok(Self { file: Some(file), folder, destination })
    }

    /// Writes a whole file.
    pub fn save(destination: &Path, bytes: &[u8]) -> Result<()> {
        let mut draft = Self::new(destination)?;
        draft.append(bytes)?;
        draft.commit()
    }

    /// Where it is for now: an absolute path, in a folder of its own.
    pub fn path(&self) -> PathBuf {
        self.folder.path().join("draft")
    }

    /// Adds bytes.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.edit(|file| file.write_all(bytes))
    }

    pub(crate) fn edit<R>(&mut self, change: impl FnOnce(&mut File) -> std::io::Result<R>) -> Result<R> {
        change(self.file.as_mut().expect("only commit closes it")).map_err(Error::writing(&self.destination))
    }

    /// Gives the file its name.
    pub fn commit(mut self) -> Result<()> {
        self.file = None;
        std::fs::rename(self.path(), &self.destination).map_err(Error::writing(&self.destination))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let mut folders = FOLDERS.lock();
        self.file = None;
        // Under the lock, so that an interruption finds the folder either listed or gone.
        let _ = std::fs::remove_dir_all(self.folder.path());
        folders.retain(|folder| folder != self.folder.path());
    }
}
