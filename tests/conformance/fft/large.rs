//! Arrays that outgrow a GPU's cache, and lines that outgrow a binding, against the CPU's results.

use gridwave::fft::{self, FftOptions, FftPlan, TransformType};
use gridwave::{Array, Complex, Device, Element, Expr, Inexact};
use gridwave_support::{Number, Random, Result};

use super::{Geometry, geometry, signed};
use crate::check::{Precision, assert_close, download};
use crate::harness::{Cases, Need, case};

/// No batch fills its last chunk.
pub const GEOMETRIES: [Geometry; 11] = [
    geometry(&[301, 256, 256], &[1, 2]),
    geometry(&[3, 67, 315, 330], &[2, 3]),
    geometry(&[19, 1024, 1000], &[1, 2]),
    geometry(&[250, 256, 320], &[0, 1, 2]),
    geometry(&[301, 1 << 16], &[1]),
    geometry(&[301, 40_009], &[1]),
    geometry(&[16384, 1201], &[0]),
    geometry(&[150, 360, 401], &[2, 1]),
    geometry(&[601, 128, 128], &[1, 2]),
    geometry(&[333, 150, 190], &[1, 2]),
    geometry(&[401, 6 * 37, 4 * 41], &[1, 2]),
];

/// Small images that a workgroup takes alone, several at a time, in a volume, with three axes, and of odd lengths.
pub const IMAGES: [Geometry; 6] = [
    geometry(&[4001, 64, 64], &[1, 2]),
    geometry(&[80_001, 16, 12], &[2, 1]),
    geometry(&[4096, 64, 60], &[0, 1, 2]),
    geometry(&[4501, 12, 16, 18], &[1, 2, 3]),
    geometry(&[3, 5003, 35, 27], &[2, 3]),
    geometry(&[9001, 37, 46], &[1, 2]),
];

/// For bindings of 1 MiB: smooth, prime, with a large prime factor, odd, strided, and beside a short axis.
const OVERSIZED: [Geometry; 6] = [
    geometry(&[1 << 18], &[0]),
    geometry(&[2, 100_003], &[1]),
    geometry(&[6 * 20_011], &[0]),
    geometry(&[2, 177_147], &[1]),
    geometry(&[300_000, 3], &[0]),
    geometry(&[250_000, 4], &[1, 0]),
];

pub fn cases() -> Vec<Cases> {
    let cases = [
        case!(transforms_match_the_cpus<f32>, GEOMETRIES),
        case!(transforms_match_the_cpus<f64>, [0, 3, 8].map(|number| GEOMETRIES[number])),
        case!(filters_match_the_cpus, GEOMETRIES),
        case!(cosines_of_small_images_match_the_cpus<f32>, IMAGES),
        case!(cosines_of_small_images_match_the_cpus<f64>, [IMAGES[1], IMAGES[4]]),
        case!(plans_crop_pad_and_work_in_place, [&GEOMETRIES[..5], &GEOMETRIES[9..]].concat()),
    ];
    let oversized = [
        case!(a_long_line_matches_the_cpus, [1 << 18, 40_009])
            .sampling_apart(&[], &["262144", "40009"]),
        case!(transforms_match_the_cpus<f32>, OVERSIZED).needing(Need::Time),
        case!(transforms_match_the_cpus<f64>, OVERSIZED[..2].to_vec()).needing(Need::Time),
        case!(filters_match_the_cpus, OVERSIZED).needing(Need::Time),
        case!(plans_crop_pad_and_work_in_place, OVERSIZED[..2].to_vec()).needing(Need::Time),
        case!(long_cosines_and_sines_match_the_cpus, [1 << 18, 177_147]).needing(Need::Time),
    ];
    let oversized = oversized.map(|cases| cases.needing(Need::NarrowBindings));
    cases.map(|cases| cases.needing(Need::Time)).into_iter().chain(oversized).collect()
}

/// Compares what `work` gives for random values on the `device` and on the CPU.
fn compare<I: Element + Number, O: Inexact<Real: Precision> + Number>(
    device: &Device,
    what: &str,
    shape: &[usize],
    work: impl Fn(Array<I>) -> gridwave::Result<Array<O>>,
) -> Result {
    let host = Random::new(1).array::<I>(shape);
    let exact = download(&work(Array::from_ndarray(&host, &Device::cpu())?)?)?;
    assert_close(
        what,
        &work(Array::from_ndarray(&host, device)?)?,
        &exact,
        2.0 * O::Real::FFT_BOUND,
    )
}

fn transforms_match_the_cpus<T: Precision>(
    device: &Device,
    Geometry { shape, axes }: Geometry,
) -> Result {
    let options = &FftOptions::new().axes(&signed(axes));
    let (mut half, lengths) =
        (shape.to_vec(), Vec::from_iter(axes.iter().map(|&axis| shape[axis])));
    half[axes[axes.len() - 1]] = lengths[axes.len() - 1] / 2 + 1;
    compare(device, "ifftn", shape, |x: Array<Complex<T>>| fft::ifftn(x, options))?;
    compare(device, "rfftn", shape, |x: Array<T>| fft::rfftn(x, options))?;
    compare(device, "irfftn", &half, |x: Array<Complex<T>>| {
        fft::irfftn(x, &options.clone().lengths(&lengths))
    })?;
    compare(device, "dctn", shape, |x: Array<T>| fft::dctn(x, TransformType::II, options))?;
    compare(device, "idstn", shape, |x: Array<T>| fft::idstn(x, TransformType::II, options))
}

fn cosines_of_small_images_match_the_cpus<T: Precision>(
    device: &Device,
    Geometry { shape, axes }: Geometry,
) -> Result {
    use TransformType::{I, II, III, IV};
    let options = &FftOptions::new().axes(&signed(axes));
    for own in [I, III, IV] {
        compare(device, &format!("dst {own:?}"), shape, |x: Array<T>| fft::dstn(x, own, options))?;
    }
    compare(device, "in place", shape, |mut x: Array<T>| {
        FftPlan::<T>::dctn(shape, x.device(), II, options)?.run_in_place(&mut x).map(|()| x)
    })?;
    let changed = |by: fn(usize) -> usize| Vec::from_iter(axes.iter().map(|&axis| by(shape[axis])));
    let options = options.clone().lengths(&changed(|n| n / 4 * 4 + 4)).keep(&changed(|n| n - 1));
    compare(device, "with callbacks", shape, |x: Array<T>| {
        FftPlan::<T>::dctn(shape, x.device(), III, &options)?
            .load(|value: Expr<T>, at| value * (at.index(0) + 1).cast::<T>())?
            .store(|value, at| value * (at.index(-1) + 1).cast::<T>())?
            .run(x)
    })
}

fn a_long_line_matches_the_cpus(device: &Device, length: usize) -> Result {
    compare(device, "fft", &[length], |x: Array<Complex<f32>>| fft::fft(x))
}

fn long_cosines_and_sines_match_the_cpus(device: &Device, length: usize) -> Result {
    use TransformType::{I, II, III, IV};
    let options = &FftOptions::new().norm(fft::Norm::Ortho);
    [I, II, III, IV].into_iter().try_for_each(|own| {
        compare(device, &format!("dct {own:?}"), &[length], |x: Array<f32>| {
            fft::dctn(x, own, options)
        })?;
        compare(device, &format!("dst {own:?}"), &[length], |x: Array<f32>| {
            fft::dstn(x, own, options)
        })
    })
}

fn filters_match_the_cpus(device: &Device, Geometry { shape, axes }: Geometry) -> Result {
    fn blur<E: Inexact<Real = f32>>(x: Array<E>, axes: &[isize]) -> gridwave::Result<Array<E>> {
        fft::filter(x, axes, |bin, at| bin * (at.frequency(axes[0]).abs() + 0.5))
    }
    let axes = &signed(axes);
    compare(device, "real", shape, |x: Array<f32>| blur(x, axes))?;
    compare(device, "complex", shape, |x: Array<Complex<f32>>| blur(x, axes))
}

fn plans_crop_pad_and_work_in_place(device: &Device, Geometry { shape, axes }: Geometry) -> Result {
    let options = FftOptions::new().axes(&signed(axes));
    let changed = |by: fn(usize) -> usize| Vec::from_iter(axes.iter().map(|&axis| by(shape[axis])));
    compare(device, "in place", shape, |mut x: Array<Complex<f32>>| {
        FftPlan::<f32>::fftn(shape, x.device(), &options)?.run_in_place(&mut x).map(|()| x)
    })?;
    compare(device, "with callbacks", shape, |x: Array<f32>| {
        let options = options.clone().lengths(&changed(|n| n / 4 * 5)).keep(&changed(|n| n - 9));
        FftPlan::<f32>::fftn(shape, x.device(), &options)?
            .load(|value: Expr<f32>, at| (value * (at.index(0) + 1).cast::<f32>()).cast())?
            .store(|bin, at| bin.re() * (at.frequency(-1) + 1.0))?
            .run(x)
    })
}
