//! Reading an array between its entries.

use gridwave_hal::resample::{Extension, Interpolation, MAX_COORDINATE, Resampling};
use gridwave_hal::{DType, Formula, Precision, Result, Scalar, View};

use crate::fft::Real;
use crate::{Cpu, memory};

pub(crate) fn resample(
    cpu: &Cpu,
    spec: &Resampling,
    source: &View,
    coordinates: &[Formula],
    target: &View,
) -> Result<()> {
    if source.dtype.precision() == Some(Precision::Single) {
        of::<f32>(cpu, spec, source, coordinates, target)
    } else {
        of::<f64>(cpu, spec, source, coordinates, target)
    }
}

fn of<T: Real>(
    cpu: &Cpu,
    spec: &Resampling,
    source: &View,
    coordinates: &[Formula],
    target: &View,
) -> Result<()> {
    let (shape, parts) = (&target.layout.shape, 1 + usize::from(source.dtype.is_complex()));
    let dtype: DType = coordinates[0].dtype();
    let mut arrays = Vec::new();
    for formula in coordinates {
        arrays.push(cpu.heap.array(dtype, shape)?);
        crate::map::map(cpu, formula, &arrays[arrays.len() - 1])?;
    }
    let start =
        memory::start(&source.buffer, source.layout.span(), source.dtype.size()).cast::<T>();
    let out = memory::start(&target.buffer, target.layout.span(), source.dtype.size()).cast::<T>();
    for number in 0..target.layout.len() {
        let index = gridwave_hal::unravel(number, shape);
        let base: isize =
            index.iter().zip(&source.layout.strides).map(|(&i, s)| i as isize * s).sum();
        let (mut taps, mut is_bad, mut is_outside) =
            (vec![(source.layout.offset + base, 1.0)], false, false);
        for (axis, array) in arrays.iter().enumerate() {
            let x = memory::elements::<T>(array)[number].to_f64().unwrap();
            let (n, stride) = (
                source.layout.shape[shape.len() + axis] as isize,
                source.layout.strides[shape.len() + axis],
            );
            is_bad |= !x.is_finite();
            is_outside |= x < 0.0 || x > (n - 1) as f64;
            let x = x.clamp(-MAX_COORDINATE, MAX_COORDINATE);
            let t = x - x.floor();
            let (first, weights) = match spec.interpolation {
                Interpolation::Linear => (0, vec![1.0 - t, t]),
                Interpolation::Cubic => (
                    -1,
                    [
                        -t * (1.0 - t) * (1.0 - t),
                        2.0 + t * t * (3.0 * t - 5.0),
                        t * (1.0 + t * (4.0 - 3.0 * t)),
                        -t * t * (1.0 - t),
                    ]
                    .map(|w| w / 2.0)
                    .to_vec(),
                ),
            };
            let entry = |i: isize| match spec.extension {
                Extension::Zero => (0..n).contains(&i).then_some(i),
                Extension::Edge => Some(i.clamp(0, n - 1)),
                Extension::Wrap => Some(i.rem_euclid(n)),
                Extension::Mirror => {
                    let p = (2 * n - 2).max(1);
                    let i = i.rem_euclid(p);
                    Some(i.min(p - i))
                }
            };
            taps = taps
                .iter()
                .flat_map(|&(p, w)| {
                    weights
                        .iter()
                        .zip(x.floor() as isize + first..)
                        .filter_map(move |(v, i)| Some((p + entry(i)? * stride, w * v)))
                })
                .collect();
        }
        for part in 0..parts {
            // SAFETY: the taps lie in the source, and the element in the target.
            unsafe {
                let value = match spec.outside {
                    _ if is_bad => f64::NAN,
                    Some(Scalar::Complex(re, im)) if is_outside => [re, im][part],
                    Some(Scalar::Real(re)) if is_outside => [re, 0.0][part],
                    _ => taps
                        .iter()
                        .map(|&(p, w)| {
                            w * (*start.add(p as usize * parts + part)).to_f64().unwrap()
                        })
                        .sum(),
                };
                *out.add((target.layout.offset as usize + number) * parts + part) = T::of(value);
            }
        }
    }
    Ok(())
}
