//! The CPU: always present, and the same API as on a GPU, with no GPU library loaded.
//!
//! Finds the frequency of a tone that was sampled at irregular times. The work runs on rayon's
//! threads, so `RAYON_NUM_THREADS` limits it.

use gridwave::nufft::{NufftOptions, NufftPlan};
use gridwave::{Array, Device, Expr, Result, Sign};

const SAMPLES: usize = 5000;
const MODES: usize = 1000;

fn main() -> Result<()> {
    let cpu = Device::cpu();
    println!("{cpu} is {}", cpu.product());

    // Any finite time will do: the plan folds it into one period of 2 pi.
    let times = ndarray::Array1::from_shape_fn(SAMPLES, |i| (i as f64).sqrt());
    let times = Array::from_ndarray(&times, &cpu)?;
    let tone = Expr::complex(0.0, &times * 123.0).exp();

    let plan = NufftPlan::<f64>::new([&times], &[MODES], &NufftOptions::new().tolerance(1e-12))?;
    let spectrum = plan.type1(tone, Sign::Minus)?;
    let amplitudes = (spectrum.expr().abs() / SAMPLES as f64).eval()?.to_vec()?;

    let peak = (0..MODES).max_by(|&a, &b| amplitudes[a].total_cmp(&amplitudes[b])).unwrap_or(0);
    let frequency = peak as isize - (MODES / 2) as isize;
    println!("frequency {frequency}, amplitude {:.12}", amplitudes[peak]);
    println!("the plan promises an error under {:.1e}", plan.tolerance());
    Ok(())
}
