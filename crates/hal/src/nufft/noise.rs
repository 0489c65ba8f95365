//! What the deconvolution makes of rounding errors in the fine grid.

use super::accuracy::Errors;
use super::series::horner;
use super::{FineGrid, Gain, NufftSpec, Purpose, SpreadKernel};
use crate::Precision;

/// The noise that spreading and the FFT leave in the fine grid, in epsilons of its rms.
const GRID_NOISE: f64 = 2.0;
/// The same for one mode, which meets few roundings on its way: on an axis of up to `2^WAVE_BITS`
/// modes. It grows with the stages of the FFT, to the 1.2 that was measured on 75000 cells.
const WAVE_NOISE: f64 = 0.6;
const WAVE_BITS: f64 = 8.0;
/// The frequencies that a mean visits.
const VISITS: usize = 32;
/// A running sum of `n` equal terms rounds the same way each time, and is off by about `n / 14`
/// epsilons, or `n / 5` if it starts from a larger value. With so many terms for each epsilon that
/// the tolerance has room for, that is a fifth of the tolerance, or at worst three fifths.
const TERMS_PER_EPSILON: f64 = 3.0;
/// The room that a single output has, in tolerances of the input's L1 norm.
const PEAK_ROOM: f64 = 8.0;
/// A sum of so many terms is within [`GRID_NOISE`], or nearly, which every grid has room for.
const LEAST_PLAIN_TERMS: usize = 32;

impl Gain {
    /// For the modes of `spec` on a grid with these lengths, or with no modes for the kernel's band.
    pub(super) fn new(kernel: &SpreadKernel, spec: &NufftSpec, cells: &[usize]) -> Self {
        let power: f64 = kernel.polynomials().iter().map(|cell| horner(cell, 0.5).powi(2)).sum();
        spec.modes.iter().zip(cells).fold(Self::NONE, |gain, (&modes, &cells)| {
            let highest = match spec.purpose {
                Purpose::Gridding(_) => kernel.band(),
                _ => (modes / 2) as f64 / cells as f64,
            };
            let visits = std::array::from_fn(|i| (i as f64 + 0.5) / VISITS as f64 * highest);
            let squares = kernel.spectrum::<VISITS>(visits).map(|value| power / (value * value));
            Self {
                mean: gain.mean * (squares.iter().sum::<f64>() / VISITS as f64).sqrt(),
                peak: gain.peak * power.sqrt() / kernel.spectrum([highest])[0],
            }
        })
    }

    /// The gain of the other deconvolution that the results of `spec` go through.
    pub(super) fn beside(spec: &NufftSpec) -> Self {
        if let Purpose::SecondStage(gain) = spec.purpose { gain } else { Self::NONE }
    }

    /// The errors that rounding leaves in a transform of `spec`.
    pub(super) fn rounding(self, spec: &NufftSpec) -> Errors {
        let (other, epsilon) = (Self::beside(spec), epsilon(spec.precision));
        let random = GRID_NOISE * epsilon * self.mean * other.mean;
        let longest = spec.modes.iter().copied().fold(1, usize::max) as f64;
        let wave_noise = WAVE_NOISE * (longest.log2() / WAVE_BITS).max(1.0);
        Errors {
            random,
            wave: wave_noise * epsilon * (self.peak * other.mean).max(self.mean * other.peak),
            constant: random,
            term: GRID_NOISE * epsilon * self.peak * other.peak,
        }
    }
}

impl FineGrid {
    /// How many terms may be added to a cell one after another, even if all are equal, within the
    /// tolerance of `spec`. A crowd with more points must be summed in parts.
    pub fn plain_terms(&self, spec: &NufftSpec) -> usize {
        let room = self.room_for_noise(spec) / epsilon(spec.precision);
        ((TERMS_PER_EPSILON * room) as usize).max(LEAST_PLAIN_TERMS)
    }

    /// The noise in the grid, beside its rms, that would take the whole tolerance of `spec`.
    pub fn room_for_noise(&self, spec: &NufftSpec) -> f64 {
        let own = Gain::new(&self.kernel, spec, &self.cells);
        spec.tolerance / (own.mean.max(own.peak / PEAK_ROOM) * Gain::beside(spec).peak)
    }
}

fn epsilon(precision: Precision) -> f64 {
    match precision {
        Precision::Single => f32::EPSILON.into(),
        Precision::Double => f64::EPSILON,
    }
}
