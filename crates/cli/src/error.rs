//! The one error type: a message with the subject, the cause and, after a semicolon, a way out.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error(pub String);

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<gridwave::Error> for Error {
    fn from(error: gridwave::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => failure!("the data end early; {COPY_AGAIN}"),
            _ => Self(error.to_string()),
        }
    }
}

/// The way out for a file that contradicts itself.
pub const COPY_AGAIN: &str = "the file is truncated or damaged, so copy or export it again";

/// Puts the subject in front of an error.
pub trait Context<T>: Sized {
    fn about(self, subject: impl Display) -> Result<T>;

    fn in_file(self, path: &Path) -> Result<T> {
        self.about(path.display())
    }
}

impl<T, E: Into<Error>> Context<T> for std::result::Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| failure!("{subject}: {}", error.into()))
    }
}

/// Runs another crate's reader, and turns its panic on a damaged file into an error. The reader
/// must not be used again after an error.
pub fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                report(panic);
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|_| Err(failure!("its structure is inconsistent; {COPY_AGAIN}")))
}

/// An [`Error`] with a formatted message.
macro_rules! failure {
    ($($message:tt)+) => {
        $crate::error::Error(format!($($message)+))
    };
}

/// Returns a [`failure!`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::failure!($($message)+));
        }
    };
}

pub(crate) use {failure, require};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_readers_panic_becomes_an_error() {
        let error = guarded::<()>(|| panic!("an index is out of bounds")).unwrap_err();
        assert!(error.to_string().contains("damaged"), "{error}");
    }
}
