//! Transfer functions, computed in `f64` and stored in the field's precision.

use std::f64::consts::{PI, TAU};

use gridwave::fft::{fftfreq, rfftfreq};
use gridwave::{Array, Complex, Device, Expr, Real, Result};

use super::Kernel;
use crate::checks::invalid;

/// The factor for each bin of the spectrum of a `plane`, read from tables on `device`.
pub(super) fn transfer_function<T: Real>(
    plane: [usize; 2],
    kernel: Kernel,
    device: &Device,
) -> Result<Expr<Complex<T>>> {
    kernel.check()?;
    if plane.contains(&0) {
        return Err(invalid(format!("the plane is {plane:?}; give it at least one pixel")));
    }
    match kernel {
        Kernel::Fresnel { fresnel_number } => {
            let [rows, columns] = plane.map(|length| chirp::<T>(length, fresnel_number, device));
            Ok(rows?.insert_axis(1)? * columns?)
        }
        Kernel::AngularSpectrum { pixel, wavelength, distance } => {
            let maker = if device.supports_f64() { device } else { &Device::cpu() };
            let sines = squared_sines(plane, wavelength / pixel, maker)?;
            let quadrant = angular_spectrum(&sines, TAU * (distance / wavelength)).cast().eval()?;
            let half = unfolded(&quadrant.to_device(device)?, 1, plane[1])?;
            Ok(unfolded(&half, 0, plane[0])?.expr())
        }
    }
}

/// One axis's factor of the Fresnel kernel. It is small, so the CPU makes it for every device.
fn chirp<T: Real>(
    length: usize,
    fresnel_number: f64,
    device: &Device,
) -> Result<Array<Complex<T>>> {
    let frequency = fftfreq::<f64>(length, 1.0, &Device::cpu())?;
    let phase = frequency.expr().powi(2) * (-PI / fresnel_number);
    Expr::complex(0.0, phase).exp().cast().eval()?.to_device(device)
}

/// The squared sine of each plane wave's angle to the axis, for non-negative frequencies.
fn squared_sines(
    plane: [usize; 2],
    wavelength_in_pixels: f64,
    device: &Device,
) -> Result<Expr<f64>> {
    let [rows, columns] =
        plane.map(|length| rfftfreq(length, wavelength_in_pixels.recip(), device));
    let (rows, columns): (Array<f64>, _) = (rows?.insert_axis(1)?, columns?);
    Ok(rows.expr().powi(2) + columns.expr().powi(2))
}

/// `axial_phase` is what a wave along the axis gains over the distance.
fn angular_spectrum(squared_sine: &Expr<f64>, axial_phase: f64) -> Expr<Complex<f64>> {
    let root = (1.0 - squared_sine).abs().sqrt();
    // This is `root - 1` without the cancellation, which would leave no digits at X-ray angles.
    let lag = -squared_sine / (&root + 1.0);
    let travelling = Expr::complex(0.0, lag * axial_phase);
    let evanescent = Expr::complex(root * -axial_phase.abs(), -axial_phase);
    squared_sine.less_equal(1.0).select(travelling, evanescent).exp()
}

/// All `length` bins of a function that is even along `axis`, from its non-negative frequencies.
fn unfolded<T: Real>(
    values: &Array<Complex<T>>,
    axis: isize,
    length: usize,
) -> Result<Array<Complex<T>>> {
    let negative = values.slice(axis, 1..length.div_ceil(2))?.flip(axis)?;
    Array::concatenate([values, &negative], axis)
}
