//! The waves of a band of frequencies over a readout, as sums of their values at a few instants.
//!
//! Once the band's centre is taken out, each wave is interpolated in time between Chebyshev's nodes.
//! The waves at the band's ends are the hardest to follow, so they decide the number of nodes.

use std::f64::consts::{PI, TAU};

use gridwave::{Complex, Result};

use crate::checks::invalid;

/// With more, the field or the times are surely in other units.
const MOST_SEGMENTS: usize = 256;
/// The places between two nodes at which the error is measured.
const PROBES: usize = 6;
/// What rounding leaves of the interpolation.
const LEAST_TOLERANCE: f64 = 1e-13;

/// For a frequency `f` in the band, `exp(-2 pi i f times[j])` is near the sum over the segments `s` of
/// `exp(-2 pi i (f - centre) instants[s])` and its factor for `j`.
pub struct Segments {
    /// The middle of the band.
    pub centre: f64,
    /// One for each segment.
    pub instants: Vec<f64>,
    /// For each segment, one for each time.
    pub factors: Vec<Complex<f64>>,
}

impl Segments {
    /// The fewest that stay within `tolerance` of every wave in the `band`.
    pub fn new(times: &[f64], band @ [lowest, highest]: [f64; 2], tolerance: f64) -> Result<Self> {
        if !(lowest.is_finite() && highest.is_finite() && lowest <= highest) {
            return Err(invalid(format!(
                "the field's frequencies span {band:?}; give finite ones, and the lowest first"
            )));
        } else if times.is_empty() || !times.iter().all(|time| time.is_finite()) {
            return Err(invalid(
                "the times are empty or not all finite; give one for each sample of a readout"
                    .into(),
            ));
        } else if !(tolerance > 0.0 && tolerance.is_finite()) {
            return Err(invalid(format!(
                "the tolerance is {tolerance}; give a positive one, such as 1e-3"
            )));
        }
        let [first, last] =
            [f64::min, f64::max].map(|end| times.iter().copied().fold(times[0], end));
        let (middle, reach, centre) =
            (first.midpoint(last), (last - first) / 2.0, lowest.midpoint(highest));
        let radians = TAU * (highest - centre) * reach;
        // Fewer nodes than radians never follow a wave.
        let mut counts = (radians as usize).max(1)..=MOST_SEGMENTS;
        let count = counts.find(|&count| error(count, radians) <= tolerance.max(LEAST_TOLERANCE)).ok_or_else(|| {
            invalid(format!(
                "frequencies from {lowest} to {highest} drift {:.0} cycles apart over times from {first} to \
                 {last}, which takes more than {MOST_SEGMENTS} segments; give the field in Hz, and the \
                 times in seconds",
                4.0 * (highest - centre) * reach
            ))
        })?;
        let (nodes, mut factors) = (Nodes::new(count), vec![Complex::ZERO; count * times.len()]);
        for (sample, &time) in times.iter().enumerate() {
            let wave = Complex::cis(-TAU * (centre * time).fract());
            let shares = nodes.shares(if reach > 0.0 { (time - middle) / reach } else { 0.0 });
            factors[sample..]
                .iter_mut()
                .step_by(times.len())
                .zip(shares)
                .for_each(|(own, share)| *own = wave * share);
        }
        Ok(Self {
            centre,
            instants: nodes.places.iter().map(|place| middle + reach * place).collect(),
            factors,
        })
    }
}

/// From -1 to 1, with their barycentric weights.
struct Nodes {
    places: Vec<f64>,
    weights: Vec<f64>,
}

impl Nodes {
    fn new(count: usize) -> Self {
        let angles = (0..count).map(|node| PI * (node as f64 + 0.5) / count as f64);
        let weights =
            angles.clone().zip([1.0, -1.0].iter().cycle()).map(|(angle, sign)| sign * angle.sin());
        Self { places: angles.map(f64::cos).collect(), weights: weights.collect() }
    }

    /// What each node's value counts in the polynomial through all, at `x`.
    fn shares(&self, x: f64) -> Vec<f64> {
        if self.places.contains(&x) {
            return self.places.iter().map(|&place| f64::from(place == x)).collect();
        }
        let terms =
            self.places.iter().zip(&self.weights).map(|(place, weight)| weight / (x - place));
        let sum: f64 = terms.clone().sum();
        terms.map(|term| term / sum).collect()
    }
}

/// The most by which so many nodes miss `exp(i radians x)`.
fn error(count: usize, radians: f64) -> f64 {
    let nodes = Nodes::new(count);
    let values = Vec::from_iter(nodes.places.iter().map(|place| Complex::cis(radians * place)));
    let miss = |probe: usize| {
        let x = (PI * probe as f64 / (PROBES * count) as f64).cos();
        let sum: Complex<f64> =
            nodes.shares(x).iter().zip(&values).map(|(share, value)| share * value).sum();
        (sum - Complex::cis(radians * x)).norm()
    };
    (0..=PROBES * count / 2).map(miss).fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_wave_of_the_band_is_followed_within_the_tolerance() {
        let times = Vec::from_iter((0..400).map(|step| 0.003 + f64::from(step) * 5e-5));
        for (band, tolerance) in
            [([-100.0, 200.0], 1e-3), ([40.0, 40.0], 1e-12), ([-2e3, 1e3], 1e-9)]
        {
            let Segments { centre, instants, factors } =
                Segments::new(&times, band, tolerance).unwrap();
            let mut worst = 0.0_f64;
            for frequency in
                (0..=50).map(|step| band[0] + (band[1] - band[0]) * f64::from(step) / 50.0)
            {
                for (sample, time) in times.iter().enumerate() {
                    let terms = instants.iter().zip(factors[sample..].iter().step_by(times.len()));
                    let sum: Complex<f64> = terms
                        .map(|(at, own)| Complex::cis(-TAU * (frequency - centre) * at) * own)
                        .sum();
                    worst = worst.max((sum - Complex::cis(-TAU * frequency * time)).norm());
                }
            }
            assert!(worst <= tolerance, "{worst} in {band:?}");
            assert!(
                instants.len() == 1 || worst > tolerance / 10.0,
                "{} are too many",
                instants.len()
            );
        }
    }
}
