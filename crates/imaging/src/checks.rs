//! The errors that every job reports in the same way.

use gridwave::{Device, Error, ErrorKind, Result};

/// Runs `job`, and names `operation` in any error.
pub(crate) fn during<T>(operation: &'static str, job: impl FnOnce() -> Result<T>) -> Result<T> {
    job().map_err(|error| error.during(operation))
}

pub(crate) fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// Each side comes with the words for it, such as "the maps are".
pub(crate) fn require_same_device(one: (&str, &Device), other: (&str, &Device)) -> Result<()> {
    if one.1 == other.1 {
        return Ok(());
    }
    let message =
        format!("{} on {} but {} on {}; move one with to_device", one.0, one.1, other.0, other.1);
    Err(Error::new(ErrorKind::DeviceMismatch, message))
}
