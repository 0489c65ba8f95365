//! The options of a plan, and their checks.

use gridwave_hal::Precision;
use gridwave_hal::nufft::{self as hal, NufftSpec, Period, Phases, rounding_floor};
use smallvec::SmallVec;

use crate::Result;
use crate::error::require;

/// Looser tolerances are tightened to this, as the narrowest kernel reaches it anyway.
const LOOSEST_TOLERANCE: f64 = 0.1;

/// A floor may raise the tolerance this far. Beyond, the plan is refused.
const HIGHEST_FLOOR: f64 = 1e-3;

/// The order of the `N` modes along an axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ModeOrder {
    /// From `-(N / 2)` to `(N - 1) / 2`.
    #[default]
    Centred,
    /// As in an FFT's result: from 0 to `(N - 1) / 2`, then from `-(N / 2)` to -1.
    Fft,
}

/// The options of every plan in this module.
///
/// ```
/// # use gridwave::nufft::{ModeOrder, NufftOptions, NufftPlan};
/// # use gridwave::{Array, Complex, Device, Sign};
/// # let cpu = Device::cpu();
/// // For coordinates in cycles per pixel, which serve a single transform.
/// let options = NufftOptions::new()
///     .tolerance(1e-4)
///     .period(&[1.0])
///     .mode_order(ModeOrder::Fft)
///     .deterministic(true)
///     .batch(1);
/// let k = Array::from_slice(&[0.25_f32], &[1], &cpu)?;
/// let plan = NufftPlan::<f32>::new([&k], &[4], &options)?;
/// let modes = plan.type1(Array::full(&[1], Complex::ONE, &cpu)?, Sign::Plus)?; // 1, i, -1, -i
/// assert!((modes.to_vec()?[1] - Complex::I).norm() < 1e-3);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct NufftOptions {
    tolerance: Option<f64>,
    order: ModeOrder,
    pub(crate) periods: Option<SmallVec<[f64; 3]>>,
    deterministic: bool,
    batch: Option<usize>,
}

impl NufftOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The relative L2 error to stay under: by default 3e-6 in `f32` and 1e-6 in `f64`.
    ///
    /// The floor is 3e-6 in `f32` and 1e-13 in `f64`, and a plan tells what it will reach. Asking
    /// for less than 1e-7 in `f32` or 1e-16 in `f64` is an error. So are coordinates so large that
    /// they raise the floor above both this tolerance and 1e-3.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// The order of the modes, or of a gridding plan's cells: by default centred.
    pub fn mode_order(mut self, order: ModeOrder) -> Self {
        self.order = order;
        self
    }

    /// The period of the coordinates, on each axis or once for all: by default 2 pi. The exponent
    /// is then `2 pi i s k x / period`. Type 3 has no period, and refuses one.
    pub fn period(mut self, period: &[f64]) -> Self {
        self.periods = Some(period.into());
        self
    }

    /// Whether the same call on the same device must give the same bits, also through a new plan.
    /// Otherwise the order of the sums, and so their last bits, may vary. It costs some speed.
    pub fn deterministic(mut self, deterministic: bool) -> Self {
        self.deterministic = deterministic;
        self
    }

    /// The number of transforms that each set of points is expected to serve in all. By default it
    /// is very many. With few, a method that is quicker to plan may win. Any batch still runs.
    pub fn batch(mut self, transforms: usize) -> Self {
        self.batch = Some(transforms.max(1));
        self
    }

    /// The spec of a transform with these options.
    pub(crate) fn spec(&self, precision: Precision, modes: &[usize]) -> Result<NufftSpec> {
        let tolerance = self.asked(precision)?.clamp(rounding_floor(precision), LOOSEST_TOLERANCE);
        let mut spec = NufftSpec::new(precision, modes, tolerance);
        if let Some(lengths) = &self.periods {
            require!(
                [1, modes.len()].contains(&lengths.len()),
                "the periods are {lengths:?} for {} axes; give one, or one for each",
                modes.len()
            );
            for (period, &length) in spec.periods.iter_mut().zip(lengths.iter().cycle()) {
                require!(
                    length > 0.0 && length.is_normal(),
                    "a period is {length:?}; give a finite number of at least 2.3e-308"
                );
                *period = Period { length, origin: 0.0 };
            }
        }
        let order = match self.order {
            ModeOrder::Centred => hal::ModeOrder::Centred,
            ModeOrder::Fft => hal::ModeOrder::Fft,
        };
        spec.orders.fill(order);
        Ok(NufftSpec { batch: self.batch, deterministic: self.deterministic, ..spec })
    }

    /// The error that a plan stays under, if its largest `phase` is so many radians. If too little
    /// accuracy is left, the error ends with the `remedy`.
    pub(crate) fn reached(
        &self,
        precision: Precision,
        phases: Phases,
        phase: f64,
        remedy: &str,
    ) -> Result<f64> {
        let (asked, floor) = (self.asked(precision)?, phases.floor(precision, phase));
        require!(
            floor <= asked.max(HIGHEST_FLOOR),
            "the coordinates make phases of about {phase:.0e} radians, whose rounding leaves an \
             error of {floor:.1e}, above the tolerance of {asked:e}; {remedy}"
        );
        Ok(asked.max(floor))
    }

    fn asked(&self, precision: Precision) -> Result<f64> {
        let floor = rounding_floor(precision);
        let (default, least, remedy) = match precision {
            Precision::Single => (3e-6, 1e-7, "ask for more, or use f64"),
            Precision::Double => (1e-6, 1e-16, "ask for more"),
        };
        let tolerance = self.tolerance.unwrap_or(default);
        require!(
            tolerance.is_finite(),
            "the tolerance is {tolerance}; give a number like {default:e}"
        );
        require!(
            tolerance >= least,
            "a tolerance of {tolerance:e} is far below the floor of {floor:e} in {}; {remedy}",
            precision.real()
        );
        Ok(tolerance)
    }
}
