//! Particles with their weights, and the survey that checks them before anything is deposited.

use std::ops::Range;

use gridwave_hal::scatter::{Fault, GridAxis, Particles};
use gridwave_hal::{DType, Error, Formula, Result};
use smallvec::SmallVec;

use crate::builder::{Arguments, Int, Kernel, Memory, Real, Type, for_each, global_thread, when};
use crate::exact::{Decoded, magnitude_value, word};
use crate::hooks::Hook;
use crate::sort::MAX_COUNT;
use crate::{Capabilities, Gpu, map};

/// The particles of one launch. More would leave too few bits for a fixed-point sum of them all.
pub const MOST_PARTICLES: usize = 1 << 24;

#[derive(Clone)]
pub struct Cloud {
    pub axes: SmallVec<[GridAxis; 3]>,
    /// The positions, and then any radii.
    formulas: Vec<Formula>,
    weights: Option<Formula>,
    /// Which of the caller's particles these are.
    pub range: Range<usize>,
}

/// A cloud in a kernel.
#[derive(Hash)]
pub struct CloudReader {
    pub count: Int,
    rank: usize,
    formulas: Vec<Hook>,
    weights: Option<Hook>,
}

impl CloudReader {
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

    /// Waits for the device, and refuses the first bad particle.
    pub fn survey(&self, gpu: &Gpu) -> Result<Survey> {
        let (total, len) = (self.range.len(), RANGES + 2 + 2 * self.channels());
        if total > MAX_COUNT {
            return Err(Error::unsupported(format!(
                "{total} particles exceed a GPU's limit of {MAX_COUNT}; take them in chunks"
            )));
        }
        let report = map::zeros(gpu, DType::U32, &[len])?.buffer;
        for piece in self.pieces(gpu.capabilities(), usize::MAX) {
            let mut arguments = gpu.arguments();
            let kernel = Inspect {
                cloud: piece.bind(&mut arguments),
                remaining: arguments.index(total - piece.range.start),
                channels: arguments.index(self.channels()),
                report: arguments.write(&report, Type::U32),
            };
            gpu.launch_threads(&kernel, arguments, piece.range.len())?;
        }
        let words = gpu.read_words(&report, len)?;
        let faults = words.iter().zip(FAULTS).filter(|(from_end, _)| **from_end > 0);
        if let Some((index, fault)) =
            faults.map(|(&from_end, fault)| (total - from_end as usize, fault)).min()
        {
            return Err(fault.error(index));
        }
        let range = |pair: &[u32], dtype| {
            [(!pair[0]).min(pair[1]), pair[1]].map(|size| magnitude_value(size, dtype))
        };
        let weights =
            words[RANGES + 2..].chunks(2).map(|pair| range(pair, self.weight_type())).collect();
        Ok(Survey { radii: range(&words[RANGES..], self.position_type()), weights })
    }
}

/// The least and the greatest of some magnitudes, rounded down to their highest word.
pub struct Survey {
    pub radii: [f64; 2],
    /// For each channel, of those that are not zero.
    pub weights: Vec<[f64; 2]>,
}

/// The report has a word for each of these, which counts back to its first particle. Then come the
/// ranges of the radii and of each channel, as the complement of the least, and the greatest.
const FAULTS: [Fault; 3] = [Fault::Position, Fault::Radius, Fault::Weight];
const RANGES: usize = FAULTS.len();

#[derive(Hash)]
struct Inspect {
    cloud: CloudReader,
    /// The particles from this piece's first to the last of all.
    remaining: Int,
    channels: Int,
    report: Memory<Int>,
}

impl Kernel for Inspect {
    const NAME: &str = "inspect_particles";

    fn build(&self) {
        let (cloud, particle) = (&self.cloud, global_thread(self.cloud.count));
        let refuse = |fault: Fault| self.report.raise(fault as usize, self.remaining - particle);
        let widen = |first: Int, magnitude: Int| {
            self.report.raise(first, word(!0) - magnitude);
            self.report.raise(first + 1, magnitude);
        };
        when(particle.lt(cloud.count), || {
            let positions = Vec::from_iter(
                (0..cloud.rank).map(|axis| Decoded::of(cloud.position(particle, axis))),
            );
            let radius = (cloud.formulas.len() > cloud.rank).then(|| cloud.radius(particle));
            for position in positions {
                when(!position.is_finite, || refuse(Fault::Position));
            }
            if let Some(radius) = radius {
                let decoded = Decoded::of(radius);
                when(!decoded.is_finite | decoded.is_negative & !radius.is_zero(), || {
                    refuse(Fault::Radius)
                });
                widen(RANGES.into(), decoded.magnitude);
            }
            if cloud.weights.is_some() {
                for_each(0, self.channels, 1, |channel| {
                    let weight = Decoded::of(cloud.weight(particle, channel));
                    when(!weight.is_finite, || refuse(Fault::Weight));
                    when(!weight.magnitude.eq(0), || {
                        widen(channel * 2 + (RANGES + 2), weight.magnitude)
                    });
                });
            }
        });
    }
}
