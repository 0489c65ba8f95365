//! `--full`: every family of kernel against direct sums, and a few timings.
//!
//! Direct sums are too slow for a whole result, so they check a sample of it. The CPU's result then
//! checks all of it, as a fault of a driver may spoil only a few values.

use gridwave::{Device, Error, ErrorKind, Result};

use super::probe::{Draws, Probe, Wide};
use super::timings::TIMINGS;
use super::{arrays, fft, nufft, scatter};
use crate::console::Console;

const SAMPLES: usize = 64;
/// Neither a sample nor the CPU's result is exact, so an error may be so many times the tolerance.
const MARGIN: f64 = 2.0;

/// A check's relative error, or a timing's milliseconds.
pub struct Figure {
    pub name: String,
    /// There is none if it needs `f64`, and the device has none.
    pub outcome: Option<Result<f64>>,
}

/// What one device gave.
#[derive(Default)]
pub struct Figures {
    pub checks: Vec<Figure>,
    pub timings: Vec<Figure>,
}

impl Figures {
    pub fn failures(&self) -> impl Iterator<Item = (&str, &Error)> {
        let all = self.checks.iter().chain(&self.timings);
        all.filter_map(|figure| Some((&*figure.name, figure.outcome.as_ref()?.as_ref().err()?)))
    }
}

pub fn examine(devices: &[Device], console: Console) -> Vec<Figures> {
    let families = [
        arrays::checks::<f32>(),
        fft::checks::<f32>(),
        nufft::checks::<f32>(),
        vec![nufft::with_wide_points()],
        scatter::checks::<f32>(),
        arrays::checks::<f64>(),
        fft::checks::<f64>(),
        nufft::checks::<f64>(),
        scatter::checks::<f64>(),
    ];
    let checks = Vec::from_iter(families.into_iter().flatten());
    let total = (checks.len() + TIMINGS.len()) * devices.len();
    let bar = console.progress("Checking", "cases", Some(total as u64));
    let mut found = Vec::from_iter(devices.iter().map(|_| Figures::default()));
    for check in checks {
        let probe = (check.make)();
        let reference = Reference::of(&probe);
        for (device, found) in devices.iter().zip(&mut found) {
            let error = || match &reference {
                Ok(reference) if device.is_cpu() => reference.judge(&reference.whole),
                Ok(reference) => reference.judge(&(probe.run)(device)?),
                Err(error) => Err(error.clone()),
            };
            let outcome = (device.supports_f64() || !check.needs_f64).then(error);
            found.checks.push(Figure { name: check.name.clone(), outcome });
            bar.inc(1);
        }
    }
    for (name, time) in TIMINGS {
        for (device, found) in devices.iter().zip(&mut found) {
            found.timings.push(Figure { name: name.into(), outcome: Some(time(device)) });
            bar.inc(1);
        }
    }
    found
}

struct Reference {
    tolerance: f64,
    /// The CPU's result.
    whole: Vec<Wide>,
    /// Positions in it, with their direct sums.
    sample: Vec<(usize, Wide)>,
}

impl Reference {
    fn of(probe: &Probe) -> Result<Self> {
        let whole = (probe.run)(&Device::cpu())?;
        let positions = Draws::new().integers(SAMPLES, whole.len()).into_iter();
        let sample = positions.map(|at| (at as usize, (probe.exact)(at as usize))).collect();
        Ok(Self { tolerance: probe.tolerance, whole, sample })
    }

    /// The error of the `found` values against the direct sums, if they are right.
    fn judge(&self, found: &[Wide]) -> Result<f64> {
        let sampled = relative_error(self.sample.iter().map(|&(at, exact)| (found[at], exact)));
        let whole = relative_error(found.iter().copied().zip(self.whole.iter().copied()));
        let limit = MARGIN * self.tolerance;
        for (error, from) in [(sampled, "the direct sums"), (whole, "the CPU's")] {
            if error.is_nan() || error > limit {
                let message = format!("the result is {error:.1e} from {from}, above {limit:.0e}");
                return Err(Error::new(ErrorKind::Device, message));
            }
        }
        Ok(sampled)
    }
}

/// That of values beside the right ones.
pub fn relative_error(pairs: impl Iterator<Item = (Wide, Wide)>) -> f64 {
    let (miss, size) = pairs.fold((0.0, 0.0), |(miss, size), (found, right)| {
        (miss + (found - right).norm_sqr(), size + right.norm_sqr())
    });
    (miss / size).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_value_fails_wherever_it_is() {
        let whole = vec![Wide::new(1.0, -1.0); 1000];
        let reference = Reference { tolerance: 1e-6, sample: vec![(3, whole[3])], whole };
        assert_eq!(reference.judge(&reference.whole).unwrap(), 0.0);
        for (at, from) in [(3, "the direct sums"), (999, "the CPU's")] {
            for wrong in [0.0, f64::NAN, f64::INFINITY] {
                let mut found = reference.whole.clone();
                found[at].re = wrong;
                let message = reference.judge(&found).unwrap_err().to_string();
                assert!(message.contains(from), "{message}");
            }
        }
    }
}
