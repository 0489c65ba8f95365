//! Propagation of scalar wave fields between parallel planes.
//!
//! A field's last two axes are its rows and columns, and any others are batch axes. Its spectrum is
//! multiplied by a [`Kernel`]'s transfer function, so the field is periodic: pad it if light would
//! reach its edges. The phase that a plane wave along the axis gains is left out.
//!
//! Phases are computed in `f64` whatever the field's precision, also for devices that lack it.

mod kernel;
mod transfer;

use gridwave::{Array, Complex, Device, Expr, Real, Result, fft};

use crate::checks::{invalid, require_same_device};
pub use kernel::{Kernel, fresnel_number};
pub(crate) use transfer::tables;

/// Propagates `field` once. A [`Propagator`] keeps the transfer function for further fields.
///
/// ```
/// use gridwave::{Array, Complex, Device};
/// use gridwave_imaging::optics::{Kernel, propagate};
///
/// // A grating at half a cycle per pixel changes its sign at a Fresnel number of 1/4.
/// let grating = [Complex::new(1.0_f32, 0.0), Complex::new(-1.0, 0.0)];
/// let field = Array::from_slice(&grating, &[1, 2], &Device::cpu())?;
/// let behind = propagate(&field, Kernel::Fresnel { fresnel_number: 0.25 })?;
/// assert!((behind.to_vec()?[0] + 1.0).norm() < 1e-6);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn propagate<T: Real>(field: &Array<Complex<T>>, kernel: Kernel) -> Result<Array<Complex<T>>> {
    plane_of(field)
        .and_then(|plane| Propagator::new(plane, kernel, field.device())?.forward(field))
        .map_err(|error| error.during("optics.propagate"))
}

/// A transfer function for fields of one size on one device.
///
/// The Fresnel kernel is kept as one table for each axis. The angular spectrum takes as much memory
/// as one field.
///
/// ```
/// use gridwave::{Array, Complex, Device};
/// use gridwave_imaging::optics::{Kernel, Propagator};
///
/// let cpu = Device::cpu();
/// let kernel = Kernel::AngularSpectrum { pixel: 3.45e-6, wavelength: 532e-9, distance: 0.01 };
/// let propagator = Propagator::new([48, 64], kernel, &cpu)?;
/// let objects = Array::<Complex<f32>>::zeros(&[5, 48, 64], &cpu)?;
/// let at_the_camera = propagator.forward(&objects)?;
/// assert_eq!(propagator.backward(&at_the_camera)?.shape(), objects.shape());
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Propagator<T> {
    plane: [usize; 2],
    device: Device,
    transfer: Expr<Complex<T>>,
}

impl<T: Real> Propagator<T> {
    /// Prepares `kernel` for fields whose last two axes are `plane`.
    pub fn new(plane: [usize; 2], kernel: Kernel, device: &Device) -> Result<Self> {
        let transfer = transfer::transfer_function(plane, kernel, device)
            .map_err(|error| error.during("optics.propagator"))?;
        Ok(Self { plane, device: device.clone(), transfer })
    }

    /// The field after the kernel's distance.
    pub fn forward(&self, field: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        self.apply(&self.transfer, field).map_err(|error| error.during("optics.forward"))
    }

    /// The field before that distance. This is the adjoint of [`forward`](Self::forward), and its
    /// inverse unless there are evanescent waves.
    pub fn backward(&self, field: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        self.apply(&self.transfer.conj(), field).map_err(|error| error.during("optics.backward"))
    }

    fn apply(
        &self,
        transfer: &Expr<Complex<T>>,
        field: &Array<Complex<T>>,
    ) -> Result<Array<Complex<T>>> {
        let Self { plane, device, .. } = self;
        require_same_device(("the field is", field.device()), ("the propagator is", device))?;
        if plane_of(field)? != *plane {
            return Err(invalid(format!(
                "the field has shape {:?} but the propagator is for {plane:?}; \
                 make one for each size",
                field.shape()
            )));
        }
        fft::filter(field, &[-2, -1], |spectrum, _at| spectrum * transfer)
    }
}

fn plane_of<T: Real>(field: &Array<Complex<T>>) -> Result<[usize; 2]> {
    let shape = field.shape();
    shape.last_chunk().copied().ok_or_else(|| {
        invalid(format!("a field of shape {shape:?} lacks rows and columns; use insert_axis"))
    })
}
