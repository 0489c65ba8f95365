//! CUDA: the driver and NVRTC load at run time, kernels compile once, and calls only queue work.
//!
//! Times a batch of 2-D FFTs on `cuda`, or on the device named by the first argument.

use std::time::Instant;

use gridwave::fft::{FftOptions, FftPlan, Norm};
use gridwave::{Array, Complex, Device, Result};

const SHAPE: [usize; 3] = [200, 320, 320];
const RUNS: u32 = 100;

fn main() -> Result<()> {
    // With no driver or no NVRTC, this is an error that says what to install.
    let gpu = Device::open(&std::env::args().nth(1).unwrap_or("cuda".into()))?;
    println!("{gpu} is {}", gpu.product());
    let mut images = Array::<Complex<f32>>::zeros(&SHAPE, &gpu)?;
    images.assign(Complex::ONE)?;

    // The first run compiles the kernels, or loads them from the disk cache.
    let start = Instant::now();
    let options = FftOptions::new().axes(&[-2, -1]).norm(Norm::Ortho);
    let plan = FftPlan::<f32>::fftn(&SHAPE, &gpu, &options)?;
    plan.run_in_place(&mut images)?;
    gpu.synchronize()?;
    println!("plan and first run: {:.2?}", start.elapsed());

    let start = Instant::now();
    (0..RUNS).try_for_each(|_| plan.run_in_place(&mut images))?;
    println!("each later run: {:.2?} to queue", start.elapsed() / RUNS);
    gpu.synchronize()?;
    println!("each later run: {:.2?} to finish", start.elapsed() / RUNS);

    // An operation runs where its inputs are, so there is no current device to get wrong.
    let gain = Array::from_slice(&[2.0_f32], &[], &Device::cpu())?;
    if let Err(error) = (&images * &gain).eval() {
        println!("mixing devices gives: {error}");
    }
    let total = (images.expr().abs() * gain.to_device(&gpu)?).sum(..)?;
    println!("after to_device: {:e}", total.item()?);
    Ok(())
}
