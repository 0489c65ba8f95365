//! Propagation of wave fields.

use gridwave_imaging::optics::{self, Kernel};
use pyo3::prelude::*;

use crate::device::Device;
use crate::error::Result;
use crate::job;
use crate::tensor::Tensor;
use crate::types::{Either, either, in_precision};

/// A Fresnel number, or the pixel, the wavelength and the distance of an angular spectrum.
#[derive(FromPyObject)]
pub enum Model {
    Fresnel(f64),
    AngularSpectrum(f64, f64, f64),
}

#[pyclass(frozen, module = "gridwave._core")]
pub struct Propagator(Either<optics::Propagator<f32>, optics::Propagator<f64>>);

#[pymethods]
impl Propagator {
    #[new]
    fn new(
        py: Python<'_>,
        plane: [usize; 2],
        model: Model,
        is_double: bool,
        device: Device,
    ) -> Result<Self> {
        let kernel = match model {
            Model::Fresnel(fresnel_number) => Kernel::Fresnel { fresnel_number },
            Model::AngularSpectrum(pixel, wavelength, distance) => {
                Kernel::AngularSpectrum { pixel, wavelength, distance }
            }
        };
        job::run(py, || {
            Ok(Self(
                in_precision!(is_double, T => optics::Propagator::<T>::new(plane, kernel, &device.0)?),
            ))
        })
    }

    fn run(&self, py: Python<'_>, field: &Tensor, is_forward: bool) -> Result<Tensor> {
        job::run(py, || {
            either!(&self.0, propagator => Ok(match is_forward {
                true => propagator.forward(&field.of()?)?.into(),
                false => propagator.backward(&field.of()?)?.into(),
            }))
        })
    }
}

#[pyfunction]
pub fn fresnel_number(pixel: f64, wavelength: f64, distance: f64) -> Result<f64> {
    Ok(optics::fresnel_number(pixel, wavelength, distance)?)
}
