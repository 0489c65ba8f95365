//! Particles with their weights, on the host and as a kernel reads them.

use std::ops::Range;

use gridwave_hal::scatter::{GridAxis, Particles};
use gridwave_hal::{DType, Error, Formula, Result};
use smallvec::SmallVec;

use crate::Capabilities;
use crate::builder::{Arguments, Bool, Int, Real, Var, for_each};
use crate::exact::Decoded;
use crate::hooks::{Hook, can_bind_all};
use crate::sort::MAX_COUNT;

/// The particles of one launch, which keeps the numbers of their threads in 32 bits.
const MOST_PARTICLES: usize = 1 << 28;

/// The channels that go together: all, unless they are too far apart in `arrays` to be bound.
pub fn channel_groups(
    device: &Capabilities,
    arrays: &[&Formula],
) -> impl Iterator<Item = Range<usize>> + use<> {
    let channels = arrays[0].shape[0];
    let size = if can_bind_all(device, arrays) { channels.max(1) } else { 1 };
    (0..channels.max(1)).step_by(size).map(move |first| first..channels.min(first + size))
}

#[derive(Clone)]
pub struct Cloud {
    pub axes: SmallVec<[GridAxis; 3]>,
    /// The positions, and then any radii.
    pub formulas: Vec<Formula>,
    pub weights: Option<Formula>,
    /// Which of the caller's particles these are.
    pub range: Range<usize>,
}

/// A cloud in a kernel.
#[derive(Hash)]
pub struct CloudReader {
    pub count: Int,
    pub rank: usize,
    formulas: Vec<Hook>,
    weights: Option<Hook>,
}

impl CloudReader {
    pub fn has_radii(&self) -> bool {
        self.formulas.len() > self.rank
    }

    pub fn has_weights(&self) -> bool {
        self.weights.is_some()
    }

    /// Whether a position of the particle, or its weight in one of so many `channels`, is not finite.
    pub fn is_faulty(&self, particle: Int, channels: Int) -> Bool {
        let is_faulty = |number: Real| !Decoded::of(number).is_finite;
        let any = (0..self.rank)
            .fold(Bool::FALSE, |any, axis| any | is_faulty(self.position(particle, axis)));
        if !self.has_weights() {
            return any;
        }
        let any = Var::new(any | is_faulty(self.weight(particle, 0.into())));
        for_each(1, channels, 1, |channel| {
            any.set(any.get() | is_faulty(self.weight(particle, channel)))
        });
        any.get()
    }

    pub fn position(&self, particle: Int, axis: usize) -> Real {
        self.formulas[axis].read(&[particle]).real()
    }

    pub fn radius(&self, particle: Int) -> Real {
        self.formulas[self.rank].read(&[particle]).real()
    }

    pub fn weight(&self, particle: Int, channel: Int) -> Real {
        self.weights.as_ref().expect("a deposit has weights").read(&[channel, particle]).real()
    }
}

impl Cloud {
    pub fn new(particles: &Particles, weights: Option<&Formula>) -> Self {
        let (axes, formulas) = (particles.axes.clone(), particles.formulas().cloned().collect());
        Self { axes, formulas, weights: weights.cloned(), range: 0..particles.count() }
    }

    pub fn require_countable(particles: &Particles) -> Result<()> {
        match particles.count() {
            0..=MAX_COUNT => Ok(()),
            total => Err(Error::unsupported(format!(
                "{total} particles exceed a GPU's limit of {MAX_COUNT}; take them in chunks"
            ))),
        }
    }

    pub fn position_type(&self) -> DType {
        self.formulas[0].dtype()
    }

    pub fn weight_type(&self) -> DType {
        self.weights.as_ref().map_or(self.position_type(), Formula::dtype)
    }

    pub fn channels(&self) -> usize {
        self.weights.as_ref().map_or(0, |weights| weights.shape[0])
    }

    pub fn with_channels(&self, channels: Range<usize>) -> Self {
        Self {
            weights: self.weights.as_ref().map(|weights| weights.restricted(&[channels])),
            ..self.clone()
        }
    }

    /// The particles in runs of at most `limit`, and no longer than one binding holds.
    pub fn pieces(&self, device: &Capabilities, limit: usize) -> impl Iterator<Item = Self> {
        let operands =
            self.formulas.iter().chain(&self.weights).flat_map(|formula| &formula.operands);
        let step =
            operands.map(|o| o.layout.strides[o.layout.rank() - 1].unsigned_abs() * o.dtype.size());
        let len = (device.max_binding_bytes / 2 / step.fold(1, usize::max))
            .min(limit)
            .clamp(1, MOST_PARTICLES);
        (0..self.range.len()).step_by(len).map(move |start| {
            let part = start..self.range.len().min(start + len);
            let weights =
                |weights: &Formula| weights.restricted(&[0..weights.shape[0], part.clone()]);
            Self {
                axes: self.axes.clone(),
                formulas: self
                    .formulas
                    .iter()
                    .map(|formula| formula.restricted(std::slice::from_ref(&part)))
                    .collect(),
                weights: self.weights.as_ref().map(weights),
                range: self.range.start + part.start..self.range.start + part.end,
            }
        })
    }

    pub fn bind(&self, arguments: &mut Arguments<'_>) -> CloudReader {
        CloudReader {
            count: arguments.index(self.range.len()),
            rank: self.axes.len(),
            formulas: self
                .formulas
                .iter()
                .map(|formula| Hook::bind(arguments, formula, &[0]))
                .collect(),
            weights: self.weights.as_ref().map(|weights| Hook::bind(arguments, weights, &[0, 1])),
        }
    }
}
