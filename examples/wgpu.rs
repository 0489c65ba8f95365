//! wgpu: any GPU, through Vulkan, Metal or DX12. Adapters differ in what they can do, so ask.
//!
//! Blurs a point of light on each adapter, in the best precision that it has.

use gridwave::{Array, Device, Real, Result, fft};

const SIZE: usize = 256;
/// The standard deviation of the blur, in pixels.
const WIDTH: f64 = 4.0;

fn main() -> Result<()> {
    // With no adapter, this is an error that says what to install.
    let _first = Device::open("wgpu")?;
    for name in Device::list().iter().filter(|name| name.starts_with("wgpu")) {
        let gpu = Device::open(name)?;
        println!("{gpu} is {}", gpu.product());
        // Without support, f64 is an `Unsupported` error, and never a silent f32.
        let peak = if gpu.supports_f64() { blur::<f64>(&gpu)? } else { blur::<f32>(&gpu)? };
        let exact = 1.0 / (std::f64::consts::TAU * WIDTH * WIDTH);
        println!("  the peak is {peak:.6}, off by {:.1e}", (peak / exact - 1.0).abs());
    }
    Ok(())
}

/// The height of a blurred unit point.
fn blur<T: Real>(gpu: &Device) -> Result<f64> {
    println!("  working in {}", std::any::type_name::<T>());
    let mut image = Array::<T>::zeros(&[SIZE, SIZE], gpu)?;
    image.slice_mut(0, ..1)?.slice_mut(1, ..1)?.assign(T::one())?;

    // The response is a typed expression, which becomes part of the transform's shader.
    let decay = T::from_f64(-2.0 * (std::f64::consts::PI * WIDTH).powi(2));
    let blurred = fft::filter(&image, &[0, 1], |spectrum, at| {
        let (fy, fx) = (at.frequency(0), at.frequency(1));
        spectrum * ((&fy * &fy + &fx * &fx) * decay).exp()
    })?;
    Ok(blurred.slice(0, ..1)?.slice(1, ..1)?.item()?.into())
}
