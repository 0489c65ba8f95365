//! Transfer functions, computed in `f64` and stored in the field's precision.

use std::f64::consts::{PI, TAU};

use gridwave::{Array, Complex, Device, Expr, Real, Result};

use super::kernel::{Kernel, LARGEST_PHASE};
use crate::checks::invalid;

/// The factor for each bin of the spectrum of a `plane`, read from tables on `device`.
pub(super) fn transfer_function<T: Real>(
    plane: [usize; 2],
    kernel: Kernel,
    device: &Device,
) -> Result<Expr<Complex<T>>> {
    let one = Array::full(&[], 1.0, &Device::cpu())?;
    let table = |plane| tables::<T>(plane, kernel, &one, device);
    match kernel {
        // It is the product of a factor for each axis.
        Kernel::Fresnel { .. } if !plane.contains(&0) => {
            Ok(table([plane[0], 1])? * table([1, plane[1]])?)
        }
        _ => Ok(table(plane)?.expr()),
    }
}

/// The whole transfer functions on `device`, of the shape `[multiples.., plane..]`. In each, the
/// kernel's Fresnel number or distance has that multiple.
///
/// A multiple that is out of range is an error if it is on the CPU, and otherwise gives NaN.
pub(crate) fn tables<T: Real>(
    plane: [usize; 2],
    kernel: Kernel,
    multiples: &Array<f64>,
    device: &Device,
) -> Result<Array<Complex<T>>> {
    let cpu = Device::cpu();
    let maker = if *multiples.device() == cpu {
        multiples.to_vec()?.into_iter().try_for_each(|multiple| kernel.times(multiple).check())?;
        // The CPU makes a single axis's factor for every device, which spares a kernel.
        if device.supports_f64() && !plane.contains(&1) { device } else { &cpu }
    } else {
        device
    };
    if plane.contains(&0) {
        return Err(invalid(format!("the plane is {plane:?}; give it at least one pixel")));
    }
    let multiples = multiples.to_device(maker)?.insert_axis(-1)?.insert_axis(-1)?.expr();
    let resolved = |growth: Expr<f64>| {
        (growth.abs() * kernel.largest_phase()).less_equal(LARGEST_PHASE).select(growth, f64::NAN)
    };
    let quadrant = match kernel {
        Kernel::Fresnel { fresnel_number } => {
            let phase = squared_sines(plane, 1.0, maker)? * (-PI / fresnel_number);
            Expr::complex(0.0, phase * resolved(1.0 / multiples)).exp()
        }
        Kernel::AngularSpectrum { pixel, wavelength, distance } => {
            let sines = squared_sines(plane, wavelength / pixel, maker)?;
            angular_spectrum(&sines, resolved(multiples) * (TAU * (distance / wavelength)))
        }
    };
    let half = unfolded(&quadrant.cast().eval()?.to_device(device)?, -1, plane[1])?;
    unfolded(&half, -2, plane[0])
}

/// The squared sine of each plane wave's angle to the axis, for non-negative frequencies.
fn squared_sines(
    plane: [usize; 2],
    wavelength_in_pixels: f64,
    device: &Device,
) -> Result<Expr<f64>> {
    // These are made on the device, so that a CUDA graph can hold it all.
    let squares = |length: usize, axis| -> Result<Expr<f64>> {
        let cycles = Array::arange(0.0, (length / 2 + 1) as f64, 1.0, device)?.insert_axis(axis)?;
        Ok((cycles.expr() / length as f64 * wavelength_in_pixels).powi(2))
    };
    Ok(squares(plane[0], 1)? + squares(plane[1], 0)?)
}

/// `axial_phase` is what a wave along the axis gains over the distance.
fn angular_spectrum(squared_sine: &Expr<f64>, axial_phase: Expr<f64>) -> Expr<Complex<f64>> {
    let root = (1.0 - squared_sine).abs().sqrt();
    // This is `root - 1` without the cancellation, which would leave no digits at X-ray angles.
    let lag = -squared_sine / (&root + 1.0);
    let travelling = Expr::complex(0.0, lag * &axial_phase);
    let evanescent = Expr::complex(root * -axial_phase.abs(), -axial_phase);
    squared_sine.less_equal(1.0).select(travelling, evanescent).exp()
}

/// All `length` bins of a function that is even along `axis`, from its non-negative frequencies.
fn unfolded<T: Real>(
    values: &Array<Complex<T>>,
    axis: isize,
    length: usize,
) -> Result<Array<Complex<T>>> {
    if length <= 2 {
        return Ok(values.clone());
    }
    let negative = values.slice(axis, 1..length.div_ceil(2))?.flip(axis)?;
    Array::concatenate([values, &negative], axis)
}
