//! `gridwave doctor`: which devices work, and why the others do not.

use std::f64::consts::TAU;
use std::fmt::{self, Display};

use gridwave::fft::{self, FftOptions};
use gridwave::{Array, Complex, Device, Error, ErrorKind};
use serde_json::{Value, json};

use crate::console::{self, Console};
use crate::error::{Result, require};

const GPU_BACKENDS: [&str; 2] = ["cuda", "wgpu"];
/// Has the factors 2, 3 and 5, and still compiles quickly.
const LENGTH: usize = 60;
/// The relative L2 error that an `f32` FFT promises.
const TOLERANCE: f64 = 1e-6;

/// Checks the device that was `asked` for, or else all of them.
pub fn run(asked: Option<&str>, as_json: bool, console: Console) -> Result<()> {
    let (mut names, mut absent) = (Vec::from_iter(asked.map(String::from)), Vec::new());
    if asked.is_none() {
        names = Device::list();
        absent.extend(GPU_BACKENDS);
        absent.retain(|backend| !names.iter().any(|name| name.starts_with(backend)));
    }
    let bar = console.progress("Checking", "devices", Some(names.len() as u64));
    let devices: Vec<_> = bar.wrap_iter(names.iter()).map(|name| Finding::of(name)).collect();
    drop(bar);
    let unavailable: Vec<_> = absent
        .into_iter()
        .filter_map(|backend| Some((backend, Problem::from(Device::open(backend).err()?))))
        .collect();

    let report = if as_json { json } else { text };
    console::print(&report(&devices, &unavailable))?;
    require!(devices[0].outcome.is_ok(), "{} does not work; see the report", devices[0].name);
    Ok(())
}

struct Finding {
    name: String,
    /// Known if the device opens.
    product: Option<String>,
    supports_f64: Option<bool>,
    /// The transform's relative error.
    outcome: std::result::Result<f64, Problem>,
}

impl Finding {
    fn of(name: &str) -> Self {
        let opened = Device::open(name);
        let device = opened.as_ref().ok();
        Self {
            name: device.map_or(name, Device::name).into(),
            product: device.map(|device| device.product().into()),
            supports_f64: device.map(Device::supports_f64),
            outcome: opened.and_then(|device| check_transform(&device)).map_err(Problem::from),
        }
    }
}

/// The relative error of an FFT against the direct sum.
fn check_transform(device: &Device) -> gridwave::Result<f64> {
    let signal: Vec<f32> = (0..LENGTH).map(|n| (n * n % 17) as f32 - 8.0).collect();
    let input = Array::from_slice(&signal, &[LENGTH], device)?;
    let spectrum = fft::fftn(&input, &FftOptions::new())?.to_vec()?;
    let (mut miss, mut size) = (0.0, 0.0);
    for (k, found) in spectrum.iter().enumerate() {
        let angle = |n: usize| -TAU * (k * n) as f64 / LENGTH as f64;
        let exact: Complex<f64> =
            (0..LENGTH).map(|n| Complex::from_polar(signal[n].into(), angle(n))).sum();
        miss += (Complex::new(f64::from(found.re), f64::from(found.im)) - exact).norm_sqr();
        size += exact.norm_sqr();
    }
    let error = (miss / size).sqrt();
    if error <= TOLERANCE {
        return Ok(error);
    }
    let message = format!(
        "an FFT has a relative error of {error:.1e}, above {TOLERANCE:e}; update the driver, or \
         use another device"
    );
    Err(Error::new(ErrorKind::Device, message))
}

struct Problem {
    cause: String,
    remedy: Option<String>,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let message = error.during("").to_string();
        match message.rsplit_once("; ") {
            Some((cause, remedy)) => Self { cause: cause.into(), remedy: Some(remedy.into()) },
            None => Self { cause: message, remedy: None },
        }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "    why: {}", self.cause)?;
        self.remedy.iter().try_for_each(|remedy| writeln!(f, "    what to do: {remedy}"))
    }
}

fn text(devices: &[Finding], unavailable: &[(&str, Problem)]) -> String {
    let mut text = format!("gridwave {}\n", env!("CARGO_PKG_VERSION"));
    for Finding { name, product, supports_f64, outcome } in devices {
        let product = product.as_deref().unwrap_or("cannot be opened");
        let limit = if *supports_f64 == Some(false) { ", no f64" } else { "" };
        text += &match outcome {
            Ok(error) => format!("{name:8}ok      {product}{limit}, FFT error {error:.1e}\n"),
            Err(problem) => format!("{name:8}FAILED  {product}\n{problem}"),
        };
    }
    for (backend, problem) in unavailable {
        text += &format!("{backend:8}unavailable\n{problem}");
    }
    text
}

fn json(devices: &[Finding], unavailable: &[(&str, Problem)]) -> String {
    let devices = devices.iter().map(|finding| {
        let problem = finding.outcome.as_ref().err();
        json!({
            "name": finding.name,
            "product": finding.product,
            "supports_f64": finding.supports_f64,
            "works": problem.is_none(),
            "fft_error": finding.outcome.as_ref().ok(),
            "cause": problem.map(|problem| &problem.cause),
            "remedy": problem.map(|problem| &problem.remedy),
        })
    });
    let unavailable = unavailable.iter().map(|(backend, problem)| {
        json!({ "backend": backend, "cause": problem.cause, "remedy": problem.remedy })
    });
    let report = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "devices": Value::from_iter(devices),
        "unavailable": Value::from_iter(unavailable),
    });
    format!("{report:#}\n")
}
