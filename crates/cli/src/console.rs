//! What the user sees. Unlike `println!`, nothing here panics when a pipe is closed.

use std::io::{self, ErrorKind, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::error::{Context, Error, Result};

#[derive(Clone, Copy)]
pub struct Console {
    pub quiet: bool,
}

impl Console {
    /// Prints a table of names and values, unless the user asked for quiet.
    pub fn summarise(self, rows: &[(&str, String)]) -> Result<()> {
        if self.quiet {
            return Ok(());
        }
        let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        let lines = rows.iter().map(|(name, value)| format!("{name:width$}  {value}\n"));
        print(&lines.collect::<String>())
    }

    /// Counts `units` on stderr if that is a terminal, until it is dropped. It starts no thread.
    pub fn progress(self, task: &str, units: &str, total: Option<u64>) -> ProgressBar {
        if self.quiet {
            return ProgressBar::hidden();
        }
        let (bar, template) = match total {
            Some(total) => (
                ProgressBar::new(total),
                format!("{task} {{wide_bar}} {{pos}}/{{len}} {units}, {{eta}} left"),
            ),
            None => (ProgressBar::no_length(), format!("{task} {{spinner}} {{pos}} {units}")),
        };
        let style = ProgressStyle::with_template(&template).expect("the templates are well formed");
        bar.with_style(style).with_finish(ProgressFinish::AndClear)
    }
}

pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.about("standard output"),
    }
}

pub fn print_error(error: &Error) {
    // There is nowhere to report a failure of this.
    let _ = writeln!(io::stderr(), "error: {error}");
}
