//! The library's errors as ordinary exceptions, with options spelt as keywords.

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use spikeglow::Error;

/// What `?` turns any error into, and what becomes an exception.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = match error.into().downcast::<PyErr>() {
            Ok(raised) => return Self(raised),
            Err(error) => error,
        };
        let message = with_keywords(&format!("{error:#}"));
        Self(match error.downcast() {
            Ok(Error::Caller(cause)) => cause.downcast().map_or(PyRuntimeError::new_err(message), |raised| *raised),
            Ok(Error::Read { cause, .. } | Error::Write { cause, .. }) => {
                std::io::Error::new(cause.kind(), message).into()
            }
            Ok(Error::Device(_)) => PyRuntimeError::new_err(message),
            _ => PyValueError::new_err(message),
        })
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

/// Carries an exception through the library.
pub fn carried(raised: PyErr) -> Error {
    Error::Caller(Box::new(raised))
}

/// Turns `add --cfa rggb` into `add cfa="rggb"`, and `check --size` into `check size=`.
fn with_keywords(message: &str) -> String {
    const VALUES: [&str; 7] = ["rggb", "none", "time", "width", "cpu", "model", "guided"];
    let word_end =
        |text: &str| text.find(|letter: char| !letter.is_alphanumeric() && letter != '-').unwrap_or(text.len());
    let mut text = String::new();
    for (index, part) in format!(" {message}").split(" --").enumerate() {
        let (name, rest) = part.split_at(word_end(part));
        let value = rest.strip_prefix(' ').map(|rest| rest.split_at(word_end(rest)));
        text += &match value.filter(|(value, _)| VALUES.contains(value)) {
            _ if index == 0 => part.into(),
            Some((value, rest)) => format!(" {name}={value:?}{rest}"),
            None => format!(" {}={rest}", name.replace('-', "_")),
        };
    }
    text.trim_start().into()
}
