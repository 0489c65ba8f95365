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

/// A vector of `len` zeros, or an error if the host has no room for it.
pub(crate) fn host_buffer<T: Clone + Default>(len: usize) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    buffer.try_reserve_exact(len).map_err(|_| {
        let bytes = len.saturating_mul(size_of::<T>());
        let message =
            format!("the host is out of memory for {bytes} bytes; work in smaller pieces");
        Error::new(ErrorKind::OutOfMemory, message)
    })?;
    buffer.resize(len, T::default());
    Ok(buffer)
}
