//! The models of propagation, and the checks on their parameters.

use std::f64::consts::{FRAC_PI_2, TAU};

use gridwave::Result;

use crate::checks::invalid;

/// In radians. Rounding to `f64` alone moves a phase of this size by 1e-4.
pub(super) const LARGEST_PHASE: f64 = 1e12;

/// A model of propagation over one distance. Below, `f` is a frequency in cycles per pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Kernel {
    /// The paraxial approximation, `exp(-i pi |f|^2 / fresnel_number)`.
    Fresnel {
        /// That of one pixel: see [`fresnel_number`]. A negative one goes back, and an infinite one
        /// nowhere.
        fresnel_number: f64,
    },
    /// The exact solution, `exp(i k distance (sqrt(1 - s^2) - 1))`, where `k = 2 pi / wavelength`
    /// and `s = |f| wavelength / pixel`. The three lengths share any one unit.
    ///
    /// Evanescent waves, with `s > 1`, decay in both directions, so going back amplifies no noise.
    AngularSpectrum {
        /// The side of a pixel.
        pixel: f64,
        /// The wavelength in the medium.
        wavelength: f64,
        /// A negative one goes back.
        distance: f64,
    },
}

/// The Fresnel number of a pixel, `pixel^2 / (wavelength * distance)`, for lengths in any one unit.
///
/// ```
/// # use gridwave_imaging::optics::fresnel_number;
/// assert!((fresnel_number(2e-6, 500e-9, 1e-3)? - 0.008).abs() < 1e-15);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn fresnel_number(pixel: f64, wavelength: f64, distance: f64) -> Result<f64> {
    check_lengths(pixel, wavelength, distance)
        .map_err(|error| error.during("optics.fresnel_number"))?;
    Ok(pixel / wavelength * (pixel / distance))
}

impl Kernel {
    /// The same with its Fresnel number or its distance multiplied.
    pub(super) fn times(mut self, multiple: f64) -> Self {
        let (Self::Fresnel { fresnel_number: value }
        | Self::AngularSpectrum { distance: value, .. }) = &mut self;
        *value *= multiple;
        self
    }

    /// A bound at the spectrum's corner, where |f|^2 is 1/2.
    pub(super) fn largest_phase(self) -> f64 {
        match self {
            Self::Fresnel { fresnel_number } => FRAC_PI_2 / fresnel_number.abs(),
            Self::AngularSpectrum { pixel, wavelength, distance } => {
                TAU * (distance / wavelength).abs() * ((wavelength / pixel).powi(2) / 2.0).min(1.0)
            }
        }
    }

    /// Refuses parameters that have no meaning, or whose phases `f64` cannot resolve.
    pub(super) fn check(self) -> Result<()> {
        match self {
            Self::Fresnel { fresnel_number }
                if fresnel_number.is_nan() || fresnel_number == 0.0 =>
            {
                return Err(invalid(format!(
                    "the Fresnel number is {fresnel_number}; give pixel^2 / (wavelength * distance)"
                )));
            }
            Self::Fresnel { .. } => {}
            Self::AngularSpectrum { pixel, wavelength, distance } => {
                check_lengths(pixel, wavelength, distance)?
            }
        }
        let phase = self.largest_phase();
        if phase > LARGEST_PHASE {
            return Err(invalid(format!(
                "the phases of {self:?} reach {phase:.1e} rad, but f64 resolves them only up to \
                 {LARGEST_PHASE:e}; check that all lengths have one unit"
            )));
        }
        Ok(())
    }
}

fn check_lengths(pixel: f64, wavelength: f64, distance: f64) -> Result<()> {
    let has_ratios =
        (wavelength / pixel).powi(2).is_normal() && (distance / wavelength).is_finite();
    if pixel > 0.0 && wavelength > 0.0 && has_ratios {
        return Ok(());
    }
    Err(invalid(format!(
        "the pixel is {pixel:e}, the wavelength {wavelength:e} and the distance {distance:e}; \
         give finite lengths in one unit, the first two positive"
    )))
}
