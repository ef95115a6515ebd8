//! The library's one error type. Each message is one line that names the cause and, where there is one, the fix.

use std::path::{Path, PathBuf};

/// What can go wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting or a file's content can't be used.
    #[error("{0}")]
    Input(String),
    /// A file couldn't be read.
    #[error("can't read {path:?}: {cause}; check the path and its permissions")]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A file couldn't be written.
    #[error("can't write {path:?}: {cause}; choose an output in a writable folder with free space")]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// There is no adapter, or the device is lost or out of memory.
    #[error("{0}")]
    Device(String),
    /// A function that the caller gave has failed, or has asked to stop.
    #[error(transparent)]
    Caller(Box<dyn std::error::Error + Send + Sync>),
}

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn reading(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::Read { path: path.into(), cause }
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::Write { path: path.into(), cause }
    }
}

/// An [`Error::Input`] with a formatted message.
macro_rules! bad_input {
    ($($message:tt)*) => { $crate::Error::Input(format!($($message)*)) };
}

/// Returns an [`Error::Input`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::bad_input!($($message)*));
        }
    };
}

pub(crate) use {bad_input, require};
