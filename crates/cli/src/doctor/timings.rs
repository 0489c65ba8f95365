//! The times of a few ordinary calls.

use std::f64::consts::PI;
use std::time::{Duration, Instant};

use gridwave::nufft::{NufftOptions, NufftPlan};
use gridwave::scatter::{Combine, ScatterOptions, scatter};
use gridwave::{Array, Device, Result, Sign, fft};

use super::probe::{Data, Draws, all_on};

const RUNS: usize = 7;
/// A slow device makes fewer runs.
const PATIENCE: Duration = Duration::from_secs(1);
const POINTS: usize = 1_000_000;
const MODES: [usize; 2] = [512, 512];

/// Gives the milliseconds on a device.
type Timing = fn(&Device) -> Result<f64>;

pub const TIMINGS: [(&str, Timing); 4] = [
    ("32 FFTs of 512 x 512", |device| {
        let images = Draws::new().complex::<f32>(&[32, 512, 512]).on(device)?;
        median_ms(device, || fft::fft2(&images))
    }),
    ("NUFFT 1, 10^6 points to 512 x 512", |device| {
        let (plan, values) = (plan(device)?, Draws::new().complex(&[POINTS]).on(device)?);
        median_ms(device, || plan.type1(&values, Sign::Plus))
    }),
    ("NUFFT 2, 512 x 512 to 10^6 points", |device| {
        let (plan, modes) = (plan(device)?, Draws::new().complex(&MODES).on(device)?);
        median_ms(device, || plan.type2(&modes, Sign::Plus))
    }),
    ("scatter of 10^7 values to 10^5 bins", |device| {
        let (mut draws, count, bins) = (Draws::new(), 10_000_000, 100_000);
        let index = Data::new(&[count], draws.integers(count, bins)).on(device)?;
        let values = draws.real::<f32>(&[count]).on(device)?;
        median_ms(device, || scatter(Combine::Add, &index, &values, bins, &ScatterOptions::new()))
    }),
];

fn plan(device: &Device) -> Result<NufftPlan<f32>> {
    let mut draws = Draws::new();
    let points = MODES.map(|_| draws.uniform::<f32>(&[POINTS], -PI..PI));
    NufftPlan::new(all_on(&points, device)?, &MODES, &NufftOptions::new().tolerance(1e-5))
}

fn median_ms<T>(device: &Device, call: impl Fn() -> Result<Array<T>>) -> Result<f64> {
    let time = || {
        let start = Instant::now();
        call().and_then(|_| device.synchronize()).map(|()| start.elapsed())
    };
    // The first call compiles.
    time()?;
    let mut times = Vec::new();
    while times.len() < RUNS && times.iter().sum::<Duration>() < PATIENCE {
        times.push(time()?);
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}
