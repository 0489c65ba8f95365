//! CUDA inside a program that has its own: one stream, the program's memory, and no copies.
//!
//! Sharpens a batch of images with a kernel of the program's own between two transforms.

use std::time::Instant;

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use gridwave::{Array, Complex, Device, fft};

const SHAPE: [usize; 3] = [200, 320, 320];
const BINS: [usize; 3] = [200, 320, 161];

/// Keeps only the phase of each bin, which leaves the edges of an image. NVRTC compiles it, so this
/// program needs that library, which Gridwave does not.
const WHITEN: &str = r#"
extern "C" __global__ void whiten(float2* bins, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float size = fmaxf(hypotf(bins[i].x, bins[i].y), 1e-20f);
    bins[i] = make_float2(bins[i].x / size, bins[i].y / size);
}"#;

fn main() -> gridwave_support::Result {
    // With no driver, this is an error that says what to install.
    println!("working on {}", Device::open("cuda")?.product());
    let context = CudaContext::new(0)?;
    let stream = context.new_stream()?;
    let whiten =
        context.load_module(cudarc::nvrtc::compile_ptx(WHITEN)?)?.load_function("whiten")?;

    // Each image is one bright pixel, in the program's own memory.
    let mut pixels = vec![0.0_f32; SHAPE.iter().product()];
    pixels.iter_mut().skip(5).step_by(SHAPE[1] * SHAPE[2]).for_each(|pixel| *pixel = 7.0);
    let gpu = Device::from_cudarc(&stream)?;
    let images = Array::<f32>::from_cudarc(stream.clone_htod(&pixels)?, &SHAPE, &gpu)?;

    // The first round compiles Gridwave's kernels, or loads them from the disk cache.
    for round in ["first", "second"] {
        let start = Instant::now();
        let mut parts = fft::rfft2(&images)?.into_cudarc(&stream)?;

        let count = (parts.len() / 2) as u32;
        let mut launch = stream.launch_builder(&whiten);
        // SAFETY: The kernel takes these arguments, and the slice holds so many pairs.
        unsafe { launch.arg(&mut parts).arg(&count).launch(LaunchConfig::for_num_elems(count)) }?;

        let spectra = Array::<Complex<f32>>::from_cudarc(parts, &BINS, &gpu)?;
        let edges = fft::irfft2(&spectra)?.into_cudarc(&stream)?;
        let first = stream.clone_dtoh(&edges.slice(..8))?;
        println!("{round} round in {:.2?}: the pixel is now {:.3}", start.elapsed(), first[5]);
    }
    Ok(())
}
