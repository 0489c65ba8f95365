//! The error that a kernel leaves, and the floors that rounding sets.

use super::kernel::Response;
use super::series::horner;
use super::{NufftSpec, Purpose, SpreadKernel};
use crate::Precision;

/// The smallest tolerance that a plan in this precision promises.
pub fn rounding_floor(precision: Precision) -> f64 {
    match precision {
        Precision::Single => 3e-6,
        Precision::Double => 1e-13,
    }
}

/// The error that a plan stays under: the `tolerance`, or if that is larger the floor, raised by
/// what the rounding of an `f64` costs in a `phase` of so many radians.
pub fn reached_tolerance(precision: Precision, tolerance: f64, phase: f64) -> f64 {
    tolerance.max(rounding_floor(precision) + 2e-16 * phase)
}

/// The offsets at which aliasing is measured. Negative ones mirror these.
const OFFSETS: [f64; 7] = [0.0, 0.2, 0.4, 0.6, 0.75, 0.9, 1.0];
/// Steps in a profile's band: enough to follow the error's rise at the edge.
const STEPS: usize = 96;
/// The most modes of an axis that a mean visits.
const MAX_VISITS: usize = 128;
/// The noise that spreading and the FFT leave in the fine grid, in epsilons of its rms.
const GRID_NOISE: f64 = 2.0;

/// The relative error `e` of a mode, or its mean over some modes.
#[derive(Clone, Copy, Default)]
struct Moments {
    /// `|e|^2` at each offset.
    square: [f64; OFFSETS.len()],
    /// The real part of `e` at each offset. Imaginary parts cancel between opposite modes.
    bias: [f64; OFFSETS.len()],
    /// The power that white noise in the fine grid has after deconvolution, over the signal's.
    noise_gain: f64,
}

impl Moments {
    /// The square and the magnitude of the bias, each at its worst offset.
    fn worst(&self) -> [f64; 2] {
        [self.square, self.bias]
            .map(|at| at.iter().fold(0.0, |worst, value| value.abs().max(worst)))
    }

    fn add(&mut self, other: &Self, weight: f64) {
        for offset in 0..OFFSETS.len() {
            self.square[offset] += weight * other.square[offset];
            self.bias[offset] += weight * other.bias[offset];
        }
        self.noise_gain += weight * other.noise_gain;
    }
}

/// The rms errors of a transform of random data, with every point at the worst offset.
pub(super) struct Estimate {
    /// Falls as the kernel widens.
    pub aliasing: f64,
    /// Rises as the kernel widens.
    pub rounding: f64,
    /// The factor by which the power of the grid's noise grows on its way to the result.
    pub noise_gain: f64,
}

/// A kernel's error at evenly spaced frequencies.
pub(super) struct ErrorProfile {
    band: f64,
    steps: Vec<Moments>,
    /// The largest [`Moments::worst`] up to each step.
    worst: Vec<[f64; 2]>,
}

impl ErrorProfile {
    /// The memory that a profile holds.
    pub const BYTES: usize = (STEPS + 1) * size_of::<(Moments, [f64; 2])>();

    /// Measures `kernel` from zero to `band` cycles per cell.
    pub fn measure(kernel: &SpreadKernel, band: f64) -> Self {
        let polynomials = kernel.polynomials();
        let power: f64 = polynomials.iter().map(|cell| horner(cell, 0.5).powi(2)).sum();
        let measure = |step: usize| {
            let frequency = step as f64 / STEPS as f64 * band;
            let [spectrum] = kernel.spectrum([frequency]);
            let response = Response::new(polynomials, frequency);
            let errors = OFFSETS.map(|t| response.at(t));
            let errors = errors.map(|(re, im)| (re / spectrum - 1.0, im / spectrum));
            Moments {
                square: errors.map(|(re, im)| re * re + im * im),
                bias: errors.map(|(re, _)| re),
                noise_gain: power / (spectrum * spectrum),
            }
        };
        let steps: Vec<Moments> = (0..=STEPS).map(measure).collect();
        let worst = steps.iter().scan([0.0f64; 2], |worst, step| {
            *worst = std::array::from_fn(|part| worst[part].max(step.worst()[part]));
            Some(*worst)
        });
        Self { band, worst: worst.collect(), steps }
    }

    /// The errors on a fine grid with these lengths, whose modes all lie within the band.
    pub fn estimate(&self, spec: &NufftSpec, cells: &[usize]) -> Estimate {
        let (mut noise_gain, is_uneven) = match spec.purpose {
            Purpose::SecondStage { noise_gain } => (noise_gain, true),
            _ => (1.0, false),
        };
        let (mut square, mut bias) = (0.0, 0.0);
        for (&modes, &cells) in spec.modes.iter().zip(cells) {
            let axis = self.mean(modes, cells);
            let last = (self.highest_step(modes, cells).ceil() as usize).min(STEPS);
            let [axis_square, axis_bias] = if is_uneven { self.worst[last] } else { axis.worst() };
            // The axes multiply: 1 + e = (1 + a)(1 + b), with a and b independent.
            square += axis_square * (1.0 + square + 2.0 * bias) + 2.0 * axis_bias * (bias + square);
            bias += axis_bias * (1.0 + bias);
            noise_gain *= axis.noise_gain;
        }
        let epsilon = match spec.precision {
            Precision::Single => f64::from(f32::EPSILON),
            Precision::Double => f64::EPSILON,
        };
        let rounding = GRID_NOISE * epsilon * noise_gain.sqrt();
        Estimate { aliasing: square.sqrt(), rounding, noise_gain }
    }

    /// Where the highest mode of an axis lies among the steps.
    fn highest_step(&self, modes: usize, cells: usize) -> f64 {
        (modes / 2) as f64 / cells as f64 / self.band * STEPS as f64
    }

    /// The mean over the modes of one axis, or over a sample of them that includes the highest.
    fn mean(&self, modes: usize, cells: usize) -> Moments {
        let visits = modes.min(MAX_VISITS);
        let highest = self.highest_step(modes, cells);
        let mut mean = Moments::default();
        for visit in 0..=visits / 2 {
            let is_paired = visit > 0 && 2 * visit < visits;
            let weight = if is_paired { 2.0 } else { 1.0 } / visits as f64;
            let position = highest * visit as f64 / (visits / 2).max(1) as f64;
            let below = (position as usize).min(STEPS - 1);
            let fraction = position - below as f64;
            mean.add(&self.steps[below], weight * (1.0 - fraction));
            mean.add(&self.steps[below + 1], weight * fraction);
        }
        mean
    }
}
