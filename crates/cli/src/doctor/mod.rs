//! `gridwave doctor`: which devices work, and why the others do not.

mod arrays;
mod fft;
mod full;
mod nufft;
mod probe;
mod report;
mod scatter;
mod timings;

use gridwave::{Device, Error, ErrorKind};

use self::full::Figures;
use crate::console::{self, Console};
use crate::error::{Result, require};

const GPU_BACKENDS: [&str; 2] = ["cuda", "wgpu"];

#[derive(clap::Args)]
pub struct Arguments {
    /// Check every family of kernel against direct sums, and time a few calls
    #[arg(long)]
    full: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

/// Checks the device that was `asked` for, or else all of them.
pub fn run(arguments: &Arguments, asked: Option<&str>, console: Console) -> Result<()> {
    let (mut names, mut absent) = (Vec::from_iter(asked.map(String::from)), Vec::new());
    if asked.is_none() {
        names = Device::list();
        absent.extend(GPU_BACKENDS);
        absent.retain(|backend| !names.iter().any(|name| name.starts_with(backend)));
    }
    let bar = console.progress("Checking", "devices", Some(names.len() as u64));
    let mut findings: Vec<_> = bar.wrap_iter(names.iter()).map(|name| Finding::of(name)).collect();
    drop(bar);
    if arguments.full {
        let working = Vec::from_iter(findings.iter_mut().filter(|one| one.outcome.is_ok()));
        let devices = Vec::from_iter(working.iter().filter_map(|one| one.device.clone()));
        for (finding, figures) in working.into_iter().zip(full::examine(&devices, console)) {
            finding.figures = Some(figures);
        }
    }
    let unavailable: Vec<_> = absent
        .into_iter()
        .filter_map(|backend| Some((backend, Device::open(backend).err()?)))
        .collect();

    let report = if arguments.json { report::json } else { report::text };
    console::print(&report(&findings, &unavailable))?;
    for finding in if arguments.full { &findings[..] } else { &findings[..1] } {
        require!(finding.works(), "{} does not work; see the report", finding.name);
    }
    Ok(())
}

struct Finding {
    name: String,
    /// There is one if it opens.
    device: Option<Device>,
    /// The relative error of a first transform.
    outcome: gridwave::Result<f64>,
    /// Those of `--full`.
    figures: Option<Figures>,
}

impl Finding {
    fn of(name: &str) -> Self {
        let opened = Device::open(name);
        let device = opened.as_ref().ok().cloned();
        Self {
            name: device.as_ref().map_or(name, Device::name).into(),
            device,
            outcome: opened.and_then(|device| check_transform(&device)),
            figures: None,
        }
    }

    fn works(&self) -> bool {
        self.outcome.is_ok() && self.figures.iter().flat_map(Figures::failures).next().is_none()
    }
}

/// The relative error of an FFT against the direct sum.
fn check_transform(device: &Device) -> gridwave::Result<f64> {
    // The length has the factors 2, 3 and 5, and still compiles quickly.
    let probe = fft::complex::<f32>(&[1, 60]);
    let (found, limit) = ((probe.run)(device)?, probe.tolerance);
    let error = full::relative_error(found.into_iter().zip((0..).map(probe.exact)));
    if error <= limit {
        return Ok(error);
    }
    let message = format!(
        "an FFT has a relative error of {error:.1e}, above {limit:e}; update the driver, or use \
         another device"
    );
    Err(Error::new(ErrorKind::Device, message))
}
