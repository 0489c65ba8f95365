//! Support shared by the examples, tests and benchmarks.
//!
//! The oracles in [`reference`] call nothing in Gridwave, and work in `f64` throughout.

pub mod files;
pub mod halo;
pub mod hologram;
pub mod measure;
pub mod movie;
pub mod mri;
mod number;
mod random;
pub mod reference;

pub use number::{Number, Wide, narrow, widen};
pub use random::Random;

/// The result of a job that may fail in Gridwave or in a file.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Ends an example: prints its error, if there is one, as a message and not in its debug form.
pub fn exit_code(outcome: Result) -> std::process::ExitCode {
    match outcome.inspect_err(|error| eprintln!("error: {error}")) {
        Ok(()) => std::process::ExitCode::SUCCESS,
        Err(_) => std::process::ExitCode::FAILURE,
    }
}
