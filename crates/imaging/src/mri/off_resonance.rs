//! Scans in a field that is not uniform, whose spins drift apart during a readout.

use std::f64::consts::TAU;

use gridwave::{Array, Complex, Expr, Real, Result};

use super::coils::coil_axis;
use super::segments::Segments;
use super::{Sense, Subspace};
use crate::checks::{during, invalid, require_same_device};

/// A [`Sense`] whose pixels turn at the frequencies of a field map:
///
/// ```text
/// sample[coil, j] = sum_r map[coil, r] image[r] exp(-2 pi i (k_j.r + field[r] time[j]))
/// ```
///
/// The readout is cut into time segments, each of which takes one NUFFT for each coil. It is cheap to clone.
///
/// ```
/// # use gridwave::nufft::NufftOptions;
/// # use gridwave::{Array, Complex, Device};
/// # use gridwave_imaging::mri::{OffResonance, Sense, Trajectory};
/// # let cpu = Device::cpu();
/// let k = Array::<f64>::zeros(&[3], &cpu)?;
/// let maps = Array::full(&[1, 2], Complex::ONE, &cpu)?;
/// let sense = Sense::new(&Trajectory::new([&k], &[2], &NufftOptions::new())?, &maps)?;
/// // After 5 ms, two pixels that are 100 Hz apart cancel.
/// let field = Array::from_slice(&[0.0, 100.0], &[2], &cpu)?;
/// let times = Array::from_slice(&[0.0, 0.0025, 0.005], &[3], &cpu)?;
/// let operator = OffResonance::new(&sense, &field, &times, 1e-4)?;
/// assert_eq!(operator.segments(), 6);
///
/// let image = Array::full(&[2], Complex::ONE, &cpu)?;
/// let samples = operator.forward(&image)?;
/// assert!(samples.to_vec()?[2].norm() < 1e-3);
/// assert!((operator.adjoint(&samples)? - operator.normal(&image)?).abs().max(..)?.item()? < 1e-9);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct OffResonance<T: Real> {
    /// Its vectors are the segments.
    subspace: Subspace<T>,
    /// Each pixel's turn at the instant of each segment.
    phases: Array<Complex<T>>,
}

impl<T: Real> OffResonance<T> {
    /// For a `field` in Hz, of shape `[frames.., pixels..]`, and the `times` in seconds of one readout's
    /// samples. The scan's samples are one such readout after another. The factor of each pixel at each
    /// time is then off by at most the `tolerance`.
    ///
    /// It reads the times and the field's range back from the device.
    pub fn new(
        sense: &Sense<T>,
        field: &Array<T>,
        times: &Array<T>,
        tolerance: f64,
    ) -> Result<Self> {
        during("off_resonance.new", || {
            require_same_device(
                ("the times are", times.device()),
                ("the trajectory is", sense.trajectory.device()),
            )?;
            Self::with_segments(sense, field, &segments_for(field, times, None, tolerance)?)
        })
    }

    pub(crate) fn with_segments(
        sense: &Sense<T>,
        field: &Array<T>,
        segments: &Segments,
    ) -> Result<Self> {
        let (mut sense, device) = (sense.clone(), field.device());
        let (pixels, count) = (sense.coils.image_shape.clone(), sense.trajectory.sample_count());
        sense.coils.frames =
            sense.coils.frames.with("field's frequencies", field, ("pixels", &pixels))?;
        let (vectors, readout) =
            (segments.instants.len(), segments.factors.len() / segments.instants.len());
        if !count.is_multiple_of(readout) {
            return Err(invalid(format!(
                "there are {readout} times for {count} samples; give those of one readout, or one for each sample"
            )));
        }
        let factors = segments
            .factors
            .iter()
            .map(|own| Complex::new(T::from_f64(own.re), T::from_f64(own.im)));
        let basis = Array::from_vec(factors.collect(), &[vectors, 1, readout], device)?;
        let instants = segments.instants.iter().map(|&instant| T::from_f64(instant));
        let instants = Array::from_vec(
            instants.collect(),
            &[&[vectors][..], &vec![1; pixels.len()]].concat(),
            device,
        )?;
        let turns = (field.insert_axis(coil_axis(&pixels))?
            - Expr::scalar(T::from_f64(segments.centre)))
            * instants;
        let angle = (&turns - turns.round()) * Expr::scalar(T::from_f64(-TAU));
        let phases = Expr::complex(angle.cos(), angle.sin()).eval()?;
        Ok(Self { subspace: Subspace::of_table(&sense, basis, [count / readout, readout]), phases })
    }

    /// The number of time segments. It is about 1.6 times the cycles by which the field's extremes drift
    /// apart, and a few more for each digit of the tolerance.
    pub fn segments(&self) -> usize {
        self.subspace.vectors()
    }

    /// `A x`, as in [`Sense::forward`].
    pub fn forward(&self, images: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        during("off_resonance.forward", || {
            let coils = &self.subspace.sense.coils;
            coils.frames.with("images", images, ("pixels", &coils.image_shape))?;
            self.subspace.forward(&(images.insert_axis(self.axis())? * &self.phases).eval()?)
        })
    }

    /// `A^H W y`, as in [`Sense::adjoint`].
    pub fn adjoint(&self, samples: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        during("off_resonance.adjoint", || {
            self.phases.expr().dot(self.subspace.adjoint(samples)?, self.axis())
        })
    }

    /// `A^H W A x`
    pub fn normal(&self, images: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        during("off_resonance.normal", || {
            images.device().compiling_together(|| self.adjoint(&self.forward(images)?))
        })
    }

    /// That of the segments.
    fn axis(&self) -> isize {
        coil_axis(&self.subspace.sense.coils.image_shape)
    }
}

/// Those for a `band`, which must hold the `field`, or else for the field's own range.
pub(crate) fn segments_for<T: Real>(
    field: &Array<T>,
    times: &Array<T>,
    band: Option<[f64; 2]>,
    tolerance: f64,
) -> Result<Segments> {
    if times.shape().len() != 1 {
        return Err(invalid(format!(
            "the times have shape {:?}; give one axis, along a readout",
            times.shape()
        )));
    }
    let own = match field.is_empty() {
        true => band.unwrap_or_default(),
        false => [field.expr().min(..)?.item()?.into(), field.expr().max(..)?.item()?.into()],
    };
    let [lowest, highest] = band.unwrap_or(own).map(|end| T::from_f64(end).into());
    if band.is_some() && !(lowest <= own[0] && own[1] <= highest) {
        return Err(invalid(format!(
            "the field spans {own:?}, outside the band {:?}; widen the band",
            [lowest, highest]
        )));
    }
    Segments::new(
        &Vec::from_iter(times.to_vec()?.into_iter().map(Into::into)),
        [lowest, highest],
        tolerance,
    )
}
