//! Non-uniform transforms as direct sums.
//!
//! `points` holds one list of coordinates for each axis, and `modes` are centred. An input is a
//! C-ordered batch of transforms, and the result holds the chosen outputs of each in turn.

use rayon::prelude::*;

use super::terms::{accurate_sum, contract, unravel};
use crate::{Number, Wide};

/// Points in one partial sum of a type 1, which is short enough to need no compensation.
const CHUNK: usize = 256;

/// The type 1 transforms of `values`, at some `positions` among the C-ordered modes.
/// There must be at least one point.
pub fn type1_at<T: Number>(
    points: &[Vec<f64>],
    values: &[T],
    modes: &[usize],
    sign: i32,
    positions: &[usize],
) -> Vec<Vec<Wide>> {
    let count = points[0].len();
    let indices: Vec<_> = positions.iter().map(|&position| unravel(position, modes)).collect();
    let axes: Vec<_> = (0..modes.len()).map(|axis| Distinct::on_axis(&indices, axis)).collect();
    let zeros = || vec![Wide::ZERO; values.len() / count * positions.len()];
    let partial_sums = |chunk: usize| {
        let (mut sums, mut waves) = (zeros(), vec![Wide::ONE; positions.len()]);
        for point in chunk * CHUNK..count.min((chunk + 1) * CHUNK) {
            waves.fill(Wide::ONE);
            for ((axis, coordinates), &length) in axes.iter().zip(points).zip(modes) {
                let factors = waves_at(sign, &axis.entries, length, coordinates[point]);
                for (wave, &at) in waves.iter_mut().zip(&axis.places) {
                    *wave *= factors[at];
                }
            }
            for (sums, values) in sums.chunks_mut(positions.len()).zip(values.chunks(count)) {
                let value = values[point].widen();
                for (sum, wave) in sums.iter_mut().zip(&waves) {
                    *sum += value * wave;
                }
            }
        }
        sums
    };
    let add = |a: Vec<Wide>, b: Vec<Wide>| a.iter().zip(b).map(|(a, b)| a + b).collect();
    let chunks = (0..count.div_ceil(CHUNK)).into_par_iter().with_max_len(CHUNK);
    let sums = chunks.map(partial_sums).reduce(zeros, add);
    sums.chunks(positions.len()).map(<[Wide]>::to_vec).collect()
}

/// The type 2 transforms of `coefficients`, at the points with these `indices`.
pub fn type2_at<T: Number>(
    points: &[Vec<f64>],
    coefficients: &[T],
    modes: &[usize],
    sign: i32,
    indices: &[usize],
) -> Vec<Vec<Wide>> {
    let transforms = coefficients.chunks(modes.iter().product());
    let entries = Vec::from_iter(modes.iter().map(|&length| Vec::from_iter(0..length)));
    let at_point = |&point: &usize| -> Vec<Wide> {
        let factors = |(coordinates, all): (&Vec<f64>, &Vec<usize>)| {
            waves_at(sign, all, all.len(), coordinates[point])
        };
        let factors: Vec<_> = points.iter().zip(&entries).map(factors).collect();
        transforms.clone().map(|transform| contract(transform, &factors)).collect()
    };
    let by_point: Vec<_> = indices.par_iter().map(at_point).collect();
    (0..transforms.len()).map(|i| by_point.iter().map(|values| values[i]).collect()).collect()
}

/// The type 3 transforms of `values`, at the `frequencies` with these `indices`.
/// There must be at least one point.
pub fn type3_at<T: Number>(
    points: &[Vec<f64>],
    frequencies: &[Vec<f64>],
    values: &[T],
    sign: i32,
    indices: &[usize],
) -> Vec<Vec<Wide>> {
    let count = points[0].len();
    let transforms = values.chunks(count);
    let at_frequency = |&index: &usize| -> Vec<Wide> {
        let wave = |point: usize| -> Wide {
            let axes = points.iter().zip(frequencies);
            exact_wave(axes.map(|(x, t)| (f64::from(sign) * t[index], x[point])))
        };
        let waves: Vec<_> = (0..count).map(wave).collect();
        let sum =
            |values: &[T]| accurate_sum(values.iter().zip(&waves).map(|(c, w)| c.widen() * w));
        transforms.clone().map(sum).collect()
    };
    let by_index: Vec<_> = indices.par_iter().map(at_frequency).collect();
    (0..transforms.len()).map(|i| by_index.iter().map(|values| values[i]).collect()).collect()
}

/// `exp(i sign k x)`, for the mode number `k` of each of `entries` among `modes` centred modes.
fn waves_at(sign: i32, entries: &[usize], modes: usize, x: f64) -> Vec<Wide> {
    let wave = |k: f64| exact_wave([(f64::from(sign) * k, x)]);
    let centred = |entry: usize| wave(entry as f64 - (modes / 2) as f64);
    let bits = modes.isqrt().max(1).ilog2();
    let step = 1 << bits;
    if entries.len() <= step + modes / step {
        return entries.iter().map(|&entry| centred(entry)).collect();
    }
    // A product from two short tables costs one more rounding, and saves most of the sines.
    let coarse = Vec::from_iter((0..modes).step_by(step).map(centred));
    let fine = Vec::from_iter((0..step).map(|k| wave(k as f64)));
    entries.iter().map(|entry| coarse[entry >> bits] * fine[entry & (step - 1)]).collect()
}

/// `exp(i angle)`, for an angle of any size.
fn cis(angle: f64) -> Wide {
    let (sin, cos) = libm::sincos(angle);
    Wide::new(cos, sin)
}

/// `exp(i phase)`, where the phase is the exact sum of the products of some pairs.
fn exact_wave(pairs: impl IntoIterator<Item = (f64, f64)>) -> Wide {
    // The rounding errors are themselves a phase, and would rival the finest tolerance.
    let (mut phase, mut lost) = (0.0, 0.0);
    for (k, x) in pairs {
        let product = k * x;
        let sum = phase + product;
        let added = sum - phase;
        lost += libm::fma(k, x, -product) + ((phase - (sum - added)) + (product - added));
        phase = sum;
    }
    // Under 1e-8, an angle is its own sine and its cosine is 1.
    cis(phase) * if lost.abs() < 1e-8 { Wide::new(1.0, lost) } else { cis(lost) }
}

/// The entries that some indices use on one axis, so that each one's wave is computed once.
struct Distinct {
    entries: Vec<usize>,
    /// For each index, its place in `entries`.
    places: Vec<usize>,
}

impl Distinct {
    fn on_axis(indices: &[Vec<usize>], axis: usize) -> Self {
        let mut entries: Vec<_> = indices.iter().map(|index| index[axis]).collect();
        entries.sort_unstable();
        entries.dedup();
        let place = |index: &Vec<usize>| entries.partition_point(|&entry| entry < index[axis]);
        Self { places: indices.iter().map(place).collect(), entries }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::FRAC_PI_2;

    use super::*;
    use crate::Random;
    use crate::measure::{distance, inner_product};

    #[test]
    fn one_point_gives_the_powers_of_i() {
        let modes = type1_at(&[vec![FRAC_PI_2]], &[1.0], &[4], 1, &[0, 1, 2, 3]);
        assert!(distance(&modes[0], &[-Wide::ONE, -Wide::I, Wide::ONE, Wide::I]) < 1e-15);
    }

    #[test]
    fn a_type_3_at_whole_frequencies_is_a_type_1() {
        let mut random = Random::new(1);
        let (points, values) = (random.points(2, 300), random.values::<Wide>(2 * 300));
        let frequencies = [vec![-1.0, -1.0, 0.0, 0.0, 1.0, 1.0], [-1.0, 0.0].repeat(3)];
        let type3 = type3_at(&points, &frequencies, &values, -1, &[0, 3, 4]).concat();
        let type1 = type1_at(&points, &values, &[3, 2], -1, &[0, 3, 4]).concat();
        assert!(distance(&type3, &type1) < 1e-13);
    }

    #[test]
    fn a_phase_keeps_the_bits_that_its_product_drops() {
        // (2^30 + 1)^2 is 2^60 + 2^31 + 1, whose last term is under half an ulp.
        let x = [vec![2f64.powi(30) + 1.0]];
        let exact = cis(2f64.powi(60)) * cis(2f64.powi(31)) * cis(1.0);
        assert!(distance(&type3_at(&x, &x, &[1.0], 1, &[0])[0], &[exact]) < 1e-15);
    }

    #[test]
    fn a_phase_keeps_the_bits_that_its_sum_drops() {
        let (x, t) = ([vec![2f64.powi(60)], vec![1.0]], [vec![1.0], vec![1.0]]);
        let exact = cis(2f64.powi(60)) * cis(1.0);
        assert!(distance(&type3_at(&x, &t, &[1.0], 1, &[0])[0], &[exact]) < 1e-15);
    }

    #[test]
    fn waves_from_the_tables_equal_those_computed_alone() {
        let entries = Vec::from_iter(0..1001);
        for (entry, wave) in waves_at(-1, &entries, 1001, 700.3).into_iter().enumerate() {
            assert!(distance(&[wave], &waves_at(-1, &[entry], 1001, 700.3)) < 1e-15, "{entry}");
        }
    }

    #[test]
    fn the_two_types_are_adjoint() {
        let mut random = Random::new(1);
        let (points, modes) = (random.points(3, 700), [4, 3, 5]);
        let (values, coefficients) =
            (random.values::<Wide>(2 * 700), random.values::<Wide>(2 * 60));
        let spread = type1_at(&points, &values, &modes, 1, &Vec::from_iter(0..60));
        let gathered = type2_at(&points, &coefficients, &modes, -1, &Vec::from_iter(0..700));
        let left = inner_product(&spread.concat(), &coefficients);
        let right = inner_product(&values, &gathered.concat());
        assert!((left - right).norm() < 1e-13 * left.norm(), "{left} and {right}");
    }
}
