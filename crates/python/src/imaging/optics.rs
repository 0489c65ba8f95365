//! Propagation of wave fields.

use gridwave_imaging::dynamic;
use gridwave_imaging::optics::{self, Kernel};
use pyo3::prelude::*;

use crate::device::Device;
use crate::error::Result;
use crate::values::Tensor;
use crate::{job, types};

/// A Fresnel number, or the pixel, the wavelength and the distance of an angular spectrum.
#[derive(FromPyObject)]
pub enum Model {
    Fresnel(f64),
    AngularSpectrum(f64, f64, f64),
}

impl Model {
    pub fn kernel(&self) -> Kernel {
        match *self {
            Self::Fresnel(fresnel_number) => Kernel::Fresnel { fresnel_number },
            Self::AngularSpectrum(pixel, wavelength, distance) => {
                Kernel::AngularSpectrum { pixel, wavelength, distance }
            }
        }
    }
}

/// Those for each of the `multiples` of the model's last number.
#[pyfunction]
pub fn transfer_functions(
    py: Python<'_>,
    plane: [usize; 2],
    model: Model,
    multiples: Tensor,
    is_double: bool,
    device: Device,
) -> Result<Tensor> {
    let precision = types::precision(is_double);
    job::run(py, || {
        Ok(dynamic::transfer_functions(
            precision,
            plane,
            model.kernel(),
            &multiples.array,
            &device.0,
        )?
        .into())
    })
}

#[pyfunction]
pub fn fresnel_number(pixel: f64, wavelength: f64, distance: f64) -> Result<f64> {
    Ok(optics::fresnel_number(pixel, wavelength, distance)?)
}
