//! Every short length, and both sides of each change of algorithm.

use gridwave::dynamic::testing;
use gridwave::fft::{self, FftOptions};
use gridwave::{Array, Complex, Device};
use gridwave_support::Result;

use super::transform::{Kind, Transform};
use crate::check::Precision;
use crate::harness::{BASELINE, Cases, FULL, Need, case};

/// Every thirteenth length from `first`, so that each part has odd and even, smooth and prime ones.
#[derive(Clone, Copy, Debug)]
struct Part {
    first: usize,
}

const PARTS: usize = 13;
/// Primes on both sides of what fits in a workgroup, multiples of primes, and their powers.
const ROUGH: [usize; 16] = [
    1021,
    4099,
    31 * 37,
    509,
    2039,
    4093,
    8191,
    16_411,
    65_537,
    11 * 64,
    13 * 13 * 8,
    17 * 256,
    2 * 1021,
    3 * 4099,
    37 * 1024,
    11 * 11 * 11 * 11,
];
/// With a prime whose butterflies a GPU's threads share: alone, on both sides of its limits, and in a long line.
const MIDDLING: [usize; 11] = [
    61,
    6 * 37,
    8 * 61,
    8 * 67,
    32 * 67,
    15 * 97,
    3 * 31 * 41,
    16 * 127,
    16 * 131,
    101 << 7,
    43 << 12,
];
const LONG_ROUGH: [usize; 3] = [521 * 523, 1_000_003, 13 << 16];

pub fn cases() -> Vec<Cases> {
    let parts = || (1..=PARTS).map(|first| Part { first });
    vec![
        case!(each_kind_of_short_length_transforms).needing(BASELINE),
        case!(every_length_up_to_300_transforms<f32>, parts()).needing(Need::Speed),
        case!(every_length_up_to_300_transforms_back<f64>, parts()).needing(Need::Speed),
        case!(every_length_up_to_300_transforms_on_a_strided_axis<f32>, parts())
            .needing(Need::Speed),
        case!(every_length_up_to_300_transforms_as_real<f32>, parts()).needing(Need::Speed),
        case!(every_length_up_to_300_transforms_as_real<f64>, parts()).needing(Need::Speed),
        case!(this_power_of_two_transforms<f32>, 9..=22).sampling_apart(&["f32::12"], &["f32::17"]),
        case!(this_power_of_two_transforms<f64>, 9..=22).sampling_apart(&["f64::17"], &[]),
        case!(this_power_of_two_transforms_on_a_strided_axis<f32>, 9..=22)
            .sampling_apart(&[], &["f32::10"]),
        case!(this_power_of_two_transforms_on_a_strided_axis<f64>, 9..=18).needing(Need::Speed),
        case!(large_prime_factors_transform<f32>, ROUGH)
            .sampling_apart(&["f32::4099"], &["f32::1021"]),
        case!(large_prime_factors_transform<f64>, ROUGH).sampling_apart(&["f64::509"], &[]),
        case!(large_prime_factors_transform<f32, f64>, LONG_ROUGH).needing(Need::Time),
        case!(large_prime_factors_transform_on_a_strided_axis<f32>, ROUGH)
            .sampling_apart(&[], &["f32::509"]),
        case!(large_prime_factors_transform_on_a_strided_axis<f64>, ROUGH).needing(Need::Speed),
        case!(middling_prime_factors_transform<f32, f64>, MIDDLING).needing(Need::Speed),
        case!(a_middling_prime_factor_transforms_on_a_strided_axis).needing(FULL),
        case!(every_axis_may_be_prime<f32, f64>).needing(Need::Speed),
        case!(large_batches_of_rough_lengths_transform<f32>, [509, 2 * 509, 16_411, 2 * 16_411])
            .sampling_apart(&["f32::1018"], &[]),
        case!(large_batches_of_rough_lengths_transform<f64>, [509, 2 * 16_411]).needing(Need::Time),
        case!(new_lengths_soon_compile_nothing).needing(Need::OwnDevice),
    ]
}

impl Part {
    fn check(self, check: impl FnMut(usize) -> Result) -> Result {
        (self.first..=300).step_by(PARTS).try_for_each(check)
    }
}

fn along_rows<T: Precision>(device: &Device, kind: Kind, length: usize) -> Result {
    let rows = if length > 1 << 18 { 1 } else { 3 };
    Transform::spanning(kind, &[rows, length], &[1]).check::<T>(device)
}

fn along_columns<T: Precision>(device: &Device, length: usize) -> Result {
    let columns = if length > 1 << 14 { 2 } else { 19 };
    Transform::new(Kind::Ifft, &[length, columns], &[0]).check::<T>(device)
}

/// A software renderer's part of the sweeps: the shortest lengths, powers of each small prime, a
/// product of them, and both sides of the largest prime whose butterfly one thread holds.
fn each_kind_of_short_length_transforms(device: &Device) -> Result {
    let check = |length| along_rows::<f32>(device, Kind::Fft, length);
    [1, 2, 3, 49, 125, 243, 256, 210, 31, 37].into_iter().try_for_each(check)
}

fn every_length_up_to_300_transforms<T: Precision>(device: &Device, part: Part) -> Result {
    part.check(|length| along_rows::<T>(device, Kind::Fft, length))
}

fn every_length_up_to_300_transforms_back<T: Precision>(device: &Device, part: Part) -> Result {
    part.check(|length| along_rows::<T>(device, Kind::Ifft, length))
}

fn every_length_up_to_300_transforms_on_a_strided_axis<T: Precision>(
    device: &Device,
    part: Part,
) -> Result {
    part.check(|length| along_columns::<T>(device, length))
}

fn every_length_up_to_300_transforms_as_real<T: Precision>(device: &Device, part: Part) -> Result {
    part.check(|length| along_rows::<T>(device, Kind::Rfft, length))?;
    part.check(|length| along_rows::<T>(device, Kind::Irfft, length))
}

fn this_power_of_two_transforms<T: Precision>(device: &Device, power: u32) -> Result {
    along_rows::<T>(device, Kind::Fft, 1 << power)
}

fn this_power_of_two_transforms_on_a_strided_axis<T: Precision>(
    device: &Device,
    power: u32,
) -> Result {
    along_columns::<T>(device, 1 << power)
}

fn large_prime_factors_transform<T: Precision>(device: &Device, length: usize) -> Result {
    along_rows::<T>(device, Kind::Fft, length)
}

fn large_prime_factors_transform_on_a_strided_axis<T: Precision>(
    device: &Device,
    length: usize,
) -> Result {
    along_columns::<T>(device, length)
}

fn middling_prime_factors_transform<T: Precision>(device: &Device, length: usize) -> Result {
    [Kind::Fft, Kind::Rfft, Kind::Irfft]
        .into_iter()
        .try_for_each(|kind| along_rows::<T>(device, kind, length))?;
    along_columns::<T>(device, length)
}

/// Its real and imaginary parts take turns in shared memory.
fn a_middling_prime_factor_transforms_on_a_strided_axis(device: &Device) -> Result {
    along_columns::<f32>(device, 4 * 41)
}

fn every_axis_may_be_prime<T: Precision>(device: &Device) -> Result {
    Transform::complex(&[11, 13, 17], &[0, 1, 2]).check::<T>(device)?;
    Transform::complex(&[2, 31, 37], &[1, 2]).check::<T>(device)?;
    Transform::complex(&[2, 59, 43], &[1, 2]).check::<T>(device)?;
    Transform::complex(&[2, 131, 7], &[1, 2]).check::<T>(device)
}

/// These are too large for a GPU's general kernel, and share one with their neighbouring lengths.
fn large_batches_of_rough_lengths_transform<T: Precision>(
    device: &Device,
    length: usize,
) -> Result {
    let rows = if length > 8192 { 3_300_000 } else { 550_000 } / length;
    for kind in [Kind::Rfft, Kind::Irfft] {
        Transform::spanning(kind, &[rows, length], &[1]).check::<T>(device)?;
    }
    Transform::new(Kind::Ifft, &[length, rows / 2], &[0]).check::<T>(device)
}

fn new_lengths_soon_compile_nothing(device: &Device) -> Result {
    let mut written = Vec::new();
    for step in 0..20 {
        let length = 16_000 + step * if step % 3 == 0 { 7000 } else { 7001 };
        let pulse = Array::from_slice(&[0.0, 0.0, 0.0, 2.0_f32], &[2, 2], device)?;
        let spectra = fft::rfftn(pulse, &FftOptions::new().lengths(&[length]))?.to_vec()?;
        let expected = Complex::from_polar(2.0, -std::f32::consts::TAU * 4000.0 / length as f32);
        assert!((spectra[length / 2 + 1 + 4000] - expected).norm() < 1e-4, "length {length}");
        written.push(testing::kernels_written(device));
    }
    assert!(written[19] - written[11] <= 1 && written[19] <= 6, "{written:?}");
    Ok(())
}
