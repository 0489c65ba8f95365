//! Probes of each way that an FFT runs. The first axis of a shape is its batch.

use std::f64::consts::TAU;

use gridwave::fft::{self, ConvolveMode, FftOptions, TransformType};
use gridwave::{Complex, Real};

use super::probe::{
    Check, Data, Draws, Probe, Wide, by_precision, complexes, contract, of_complex, of_real, reals,
    sum, unravel,
};

pub fn checks<T: Real>() -> Vec<Check> {
    let shapes: [(&str, &[usize]); 7] = [
        ("short lines", &[3, 61]),
        ("smooth lines", &[256, 3000]),
        ("prime lines", &[32, 4093]),
        ("long lines", &[8, 1 << 16]),
        ("small images", &[64, 48, 40]),
        ("a volume", &[1, 72, 100, 128]),
        ("images beyond the cache", by_precision::<T, _>(&[130, 256, 256], &[65, 256, 256])),
    ];
    let plain = |(what, shape): (&str, &'static [usize])| {
        Check::new::<T>(&format!("FFT of {what}"), || complex::<T>(shape))
    };
    let others = [
        Check::new::<T>("real FFT", || real::<T>(&[8, 250, 256])),
        Check::new::<T>("inverse real FFT", || round_trip::<T>(&[8, 250, 256])),
        Check::new::<T>("cosine transform", || cosine::<T>(&[8, 250, 256])),
        Check::new::<T>("convolution", || convolution::<T>(200_000, 75)),
    ];
    shapes.into_iter().map(plain).chain(others).collect()
}

fn tolerance<T: Real>() -> f64 {
    by_precision::<T, _>(1e-6, 3e-15)
}

fn options(shape: &[usize]) -> FftOptions {
    FftOptions::new().axes(&Vec::from_iter(1..shape.len() as isize))
}

/// `exp(-2 pi i turns / period)`.
fn root(turns: usize, period: usize) -> Wide {
    Wide::cis(-TAU * (turns % period) as f64 / period as f64)
}

/// The sums of a transform whose result has this `shape`. A `factor` is of a bin, an entry and a length.
fn sums<E: Copy>(
    input: Data<E>,
    widen: fn(E) -> Wide,
    shape: Vec<usize>,
    factor: fn(usize, usize, usize) -> Wide,
) -> impl Fn(usize) -> Wide {
    move |position| {
        let (at, item) = (unravel(position, &shape), input.values.len() / shape[0]);
        let line = |(&bin, &length)| (0..length).map(|entry| factor(bin, entry, length)).collect();
        let factors = Vec::from_iter(at.iter().zip(&input.shape).skip(1).map(line));
        contract(&input.values[at[0] * item..][..item], widen, &factors)
    }
}

pub fn complex<T: Real>(shape: &[usize]) -> Probe {
    let input: Data<Complex<T>> = Draws::new().complex(shape);
    let exact = sums(input.clone(), of_complex, shape.into(), |k, j, n| root(k * j, n));
    Probe::new(tolerance::<T>(), exact, move |device| {
        complexes(fft::fftn(input.on(device)?, &options(&input.shape)))
    })
}

fn real<T: Real>(shape: &[usize]) -> Probe {
    let (input, mut half) = (Draws::new().real::<T>(shape), shape.to_vec());
    half[shape.len() - 1] = shape[shape.len() - 1] / 2 + 1;
    let exact = sums(input.clone(), of_real, half, |k, j, n| root(k * j, n));
    Probe::new(tolerance::<T>(), exact, move |device| {
        complexes(fft::rfftn(input.on(device)?, &options(&input.shape)))
    })
}

fn round_trip<T: Real>(shape: &[usize]) -> Probe {
    let (input, options) = (Draws::new().real::<T>(shape), options(shape));
    let values = input.values.clone();
    let exact = move |position: usize| of_real(values[position]);
    Probe::new(tolerance::<T>(), exact, move |device| {
        reals(fft::irfftn(fft::rfftn(input.on(device)?, &options)?, &options))
    })
}

fn cosine<T: Real>(shape: &[usize]) -> Probe {
    let input = Draws::new().real::<T>(shape);
    let factor = |k, j, n| (2.0 * root(k * (2 * j + 1), 4 * n).re).into();
    let exact = sums(input.clone(), of_real, shape.into(), factor);
    Probe::new(tolerance::<T>(), exact, move |device| {
        reals(fft::dctn(input.on(device)?, TransformType::II, &options(&input.shape)))
    })
}

fn convolution<T: Real>(length: usize, taps: usize) -> Probe {
    let mut draws = Draws::new();
    let [data, kernel] = [length, taps].map(|length| draws.real::<T>(&[length]));
    let (x, weights) = (data.values.clone(), kernel.values.clone());
    let exact = move |first: usize| {
        let pairs = x[first..].iter().zip(weights.iter().rev());
        sum(pairs.map(|(&x, &weight)| of_real(x) * of_real(weight)))
    };
    Probe::new(tolerance::<T>(), exact, move |device| {
        reals(fft::convolve(data.on(device)?, kernel.on(device)?, 0, ConvolveMode::Valid))
    })
}
