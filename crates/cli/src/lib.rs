//! The `gridwave` program as a function, so that another host can offer the same command.
//!
//! Decisions, with their reasons:
//!
//! - **Files are read in chunks, and never mapped,** so memory does not grow with a recording, and
//!   a file that shrinks is an error and not a fault.
//! - **Every claim of a header is checked against its file's length first,** so a damaged file is
//!   refused before memory or hours are spent on it.
//! - **Outputs are written under temporary names,** so a file that exists is whole.
//! - **Each output bears a mark in its content,** so that a second run may replace it and nothing
//!   else, wherever it has been copied.
//! - **A recording is a table of pages** by position, time, plane and channel. Formats only fill it,
//!   and what a file leaves open is an error that names the flag.
//! - **Every way out, Ctrl-C too, returns through [`run`].** Destructors then remove the temporary
//!   files and close the devices, without which a GPU's driver can hang at exit.

mod arguments;
mod console;
mod doctor;
mod error;
mod files;
mod interrupt;
mod motion;
mod parse;
mod project;

use std::ffi::OsString;

use clap::Parser;
use gridwave::Device;

use arguments::{Arguments, Command};
use console::Console;
use error::Result;

const FAILURE: u8 = 1;
const WRONG_USAGE: u8 = 2;
/// Shells report a signal as this plus its number.
const SIGNALLED: u8 = 128;

/// Runs a command line, whose first word is the program's name, and returns the exit code: 0 for
/// success, 1 for a failure, 2 for wrong usage, and 128 plus the number of a fatal signal.
///
/// While outputs are being written it handles `SIGINT` and `SIGTERM`, so make one call at a time.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let arguments = match Arguments::try_parse_from(arguments.into_iter().map(Into::into)) {
        Ok(arguments) => arguments,
        Err(text) => {
            // The help and the version come this way too. Nobody may be left to read them.
            let _ = text.print();
            return if text.use_stderr() { WRONG_USAGE } else { 0 };
        }
    };
    let outcome = execute(&arguments);
    let signal = interrupt::take();
    let Err(error) = outcome else { return 0 };
    console::print_error(&error);
    signal.map_or(FAILURE, |signal| SIGNALLED + signal)
}

fn execute(arguments: &Arguments) -> Result<()> {
    let console = Console { quiet: arguments.quiet };
    let device = || Device::open(arguments.device.as_deref().unwrap_or("cpu"));
    match &arguments.command {
        Command::Doctor(own) => doctor::run(own, arguments.device.as_deref(), console),
        Command::Motion(arguments) => motion::run(arguments, &device()?, console),
        Command::Project(arguments) => project::run(arguments, &device()?, console),
    }
}
