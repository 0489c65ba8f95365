//! Finds the first bad particle, or else the ranges of the radii and the weights.

use gridwave_hal::scatter::{Fault, Particles};
use gridwave_hal::{Buffer, DType, Error, Formula, Result};

use super::cloud::{Cloud, CloudReader, channel_groups};
use crate::builder::{Int, Kernel, Memory, Type, for_each, global_thread, when};
use crate::exact::{Decoded, magnitude_value, word};
use crate::{Gpu, clear};

/// The report has a word for each of these, which counts back to its first particle. Then come the
/// ranges of the radii and of each channel, as the complement of the least, and the greatest.
const FAULTS: [Fault; 3] = [Fault::Position, Fault::Radius, Fault::Weight];
const RANGES: usize = FAULTS.len();

/// The least and the greatest of some magnitudes, rounded down to their highest word.
pub struct Survey {
    pub radii: [f64; 2],
    /// For each channel, of those that are not zero.
    pub weights: Vec<[f64; 2]>,
}

impl Survey {
    /// Waits for the device, and refuses the first bad particle.
    pub fn of(gpu: &Gpu, cloud: &Cloud) -> Result<Self> {
        let words = gpu.read_words(&inspect(gpu, cloud)?, report_len(cloud))?;
        let faults = words.iter().zip(FAULTS).filter(|(from_end, _)| **from_end > 0);
        let first =
            faults.map(|(&from_end, fault)| (cloud.range.len() - from_end as usize, fault)).min();
        first.map_or(Ok(()), |(index, fault)| Err(fault.error(index)))?;
        let range = |pair: &[u32], dtype| {
            [(!pair[0]).min(pair[1]), pair[1]].map(|size| magnitude_value(size, dtype))
        };
        let weights =
            words[RANGES + 2..].chunks(2).map(|pair| range(pair, cloud.weight_type())).collect();
        Ok(Self { radii: range(&words[RANGES..], cloud.position_type()), weights })
    }
}

/// The error for particles among which a kernel has met a bad one.
pub fn first_fault(gpu: &Gpu, particles: &Particles, weights: Option<&Formula>) -> Error {
    let all = Cloud::new(particles, weights);
    let groups = match weights {
        Some(weights) => Vec::from_iter(
            channel_groups(gpu.capabilities(), &[weights]).map(|own| all.with_channels(own)),
        ),
        None => vec![all],
    };
    groups
        .iter()
        .find_map(|cloud| Survey::of(gpu, cloud).err())
        .unwrap_or_else(Error::input_changed)
}

fn report_len(cloud: &Cloud) -> usize {
    RANGES + 2 + 2 * cloud.channels()
}

fn inspect(gpu: &Gpu, cloud: &Cloud) -> Result<Buffer> {
    let total = cloud.range.len();
    let report = clear::zeros(gpu, DType::U32, &[report_len(cloud)])?.buffer;
    for piece in cloud.pieces(gpu.capabilities(), usize::MAX) {
        let mut arguments = gpu.arguments();
        let kernel = Inspect {
            cloud: piece.bind(&mut arguments),
            remaining: arguments.index(total - piece.range.start),
            channels: arguments.index(cloud.channels()),
            report: arguments.write(&report, Type::U32),
        };
        gpu.launch_threads(kernel, arguments, piece.range.len())?;
    }
    Ok(report)
}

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
            let radius = cloud.has_radii().then(|| cloud.radius(particle));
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
            if cloud.has_weights() {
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
