//! Filters: forward transform, pointwise expression, inverse transform.

use std::f64::consts::TAU;

use gridwave::fft::{self, FftOptions, FftPlan, Norm};
use gridwave::{Array, Complex, Device, Expr, Inexact, Position};
use gridwave_support::reference::resize;
use gridwave_support::{Number, Random, Result, Wide};
use ndarray::{ArrayD, Axis};

use super::callbacks::{host_marker, marker};
use super::transform::{Kind, Transform};
use super::{Geometry, geometry, signed};
use crate::check::{Precision, assert_close, assert_invalid, download, draw};
use crate::harness::{Cases, Need, case};

const GEOMETRIES: [Geometry; 14] = [
    geometry(&[3, 96, 96], &[1, 2]),
    geometry(&[3, 14, 45], &[1, 2]),
    geometry(&[3, 4096], &[1]),
    geometry(&[2, 200, 160], &[1, 2]),
    geometry(&[105, 13], &[0]),
    geometry(&[6, 10, 14], &[2, 0, 1]),
    geometry(&[2, 1 << 15], &[1]),
    geometry(&[3, 1021], &[1]),
    geometry(&[31, 37], &[0, 1]),
    geometry(&[1 << 13, 6], &[1, 0]),
    geometry(&[2, 16_411], &[1]),
    geometry(&[4, 1, 1], &[1, 2]),
    geometry(&[2, 12 * 53, 4 * 61], &[1, 2]),
    geometry(&[2, 67 << 10], &[1]),
];
const LARGE: [Geometry; 6] = [
    geometry(&[300, 1021], &[1]),
    geometry(&[100, 16_411], &[1]),
    geometry(&[2048, 2048], &[0, 1]),
    geometry(&[8192, 64], &[0, 1]),
    geometry(&[64, 8192], &[0, 1]),
    geometry(&[1 << 20], &[0]),
];

pub fn cases() -> Vec<Cases> {
    vec![
        case!(only_the_kept_results_come_back, GEOMETRIES)
            .sampling_apart(&[], &["shape_3_14_45_axes_1_2"]),
        case!(complex_filters_match_the_definition<f32>, GEOMETRIES)
            .sampling_apart(&["f32::shape_3_14_45_axes_1_2"], &[]),
        case!(complex_filters_match_the_definition<f64>, GEOMETRIES).needing(Need::Speed),
        case!(complex_filters_match_the_definition<f32>, LARGE).needing(Need::Speed),
        case!(real_filters_match_the_definition<f32>, GEOMETRIES)
            .sampling_apart(&["f32::shape_2_32768_axes_1"], &["f32::shape_3_96_96_axes_1_2"]),
        case!(real_filters_match_the_definition<f64>, GEOMETRIES).needing(Need::Speed),
        case!(real_filters_match_the_definition<f32>, LARGE).needing(Need::Speed),
        case!(a_phase_ramp_shifts_the_data).needing(Need::Speed),
        case!(
            a_padded_filter_is_cropped_to_its_input,
            [GEOMETRIES[1], GEOMETRIES[3], GEOMETRIES[6]]
        )
        .sampling_apart(&["shape_3_14_45_axes_1_2"], &[]),
        case!(the_norm_scales_the_spectrum_that_a_response_sees).needing(Need::Speed),
        case!(a_filter_with_callbacks_runs_in_place, [GEOMETRIES[0], GEOMETRIES[3], GEOMETRIES[6]])
            .sampling_apart(&[], &["shape_3_96_96_axes_1_2"]),
        case!(
            a_real_filter_runs_in_place,
            [GEOMETRIES[2], GEOMETRIES[3], geometry(&[1 << 18], &[0])]
        )
        .sampling_apart(&[], &["shape_2_200_160_axes_1_2"]),
        case!(bad_filters_are_refused),
    ]
}

/// The two transforms that a filter is made of.
struct Halves {
    there: Transform,
    back: Transform,
}

impl Halves {
    fn new(is_real: bool, shape: &[usize], axes: &[usize]) -> Self {
        let kinds = if is_real { [Kind::Rfft, Kind::Irfft] } else { [Kind::Fft, Kind::Ifft] };
        let [there, back] = kinds.map(|kind| Transform::spanning(kind, shape, axes));
        Self { there, back }
    }

    /// The input, padded to the transforms' shape, filtered by `factor`, and cropped again.
    fn exact(&self, input: &ArrayD<Wide>, factor: &ArrayD<Wide>) -> ArrayD<Wide> {
        let fit = |x: &ArrayD<Wide>, shape: &[usize]| {
            self.there.axes.iter().fold(x.clone(), |x, &axis| resize(&x, axis, shape[axis]))
        };
        let spectrum = self.there.exact(&fit(input, &self.there.shape));
        fit(&self.back.exact(&(spectrum * factor)), input.shape())
    }

    /// The factor that [`marker`] gives on the spectrum.
    fn marks(&self) -> ArrayD<Wide> {
        let halved = self.back.axes.last().filter(|_| self.back.kind.gives_real_values());
        host_marker(&self.back.shape, &self.there.shape, halved.copied())
    }

    fn bound<T: Precision>(&self) -> f64 {
        self.there.bound::<T>() + self.back.bound::<T>()
    }
}

type Response<'a, T> = &'a dyn Fn(Expr<Complex<T>>, &Position<T>) -> Expr<Complex<T>>;

/// The response is not Hermitian, so a real filter must ignore what an inverse real transform does.
fn check<T: Precision, E: Inexact<Real = T> + Number>(
    device: &Device,
    geometry: Geometry,
    filter: impl Fn(&Array<E>, Response<'_, T>) -> gridwave::Result<Array<E>>,
) -> Result {
    let is_real = size_of::<E>() == size_of::<T>();
    let (halves, mut random) =
        (Halves::new(is_real, geometry.shape, geometry.axes), Random::new(1));
    let (x, host) = draw::<E>(&mut random, geometry.shape, device)?;
    let (gain, host_gain) = draw::<Complex<T>>(&mut random, &halves.back.shape[1..], device)?;
    let result = filter(&x, &|bin, at| bin * &gain * marker(at))?;
    let exact = halves.exact(&host, &(halves.marks() * host_gain));
    assert_close("the result", &result, &exact, halves.bound::<T>())
}

fn complex_filters_match_the_definition<T: Precision>(
    device: &Device,
    geometry: Geometry,
) -> Result {
    check::<T, Complex<T>>(device, geometry, |x, response| {
        fft::filter(x, &signed(geometry.axes), response)
    })?;
    let options = FftOptions::new().axes(&signed(geometry.axes));
    check::<T, Complex<T>>(device, geometry, |x, response| {
        FftPlan::filter(geometry.shape, device, &options, response)?.run(x)
    })
}

fn real_filters_match_the_definition<T: Precision>(device: &Device, geometry: Geometry) -> Result {
    let options = FftOptions::new().axes(&signed(geometry.axes)).hermitian(true);
    check::<T, T>(device, geometry, |x, response| {
        FftPlan::real_filter(geometry.shape, device, &options, response)?.run(x)
    })
}

fn a_phase_ramp_shifts_the_data(device: &Device) -> Result {
    let (x, host) = draw::<f32>(&mut Random::new(1), &[14, 45], device)?;
    let shifted = fft::filter(&x, &[0, 1], |bin, at| {
        let cycles = at.frequency(0) + at.frequency(1) * 2.0;
        bin * Expr::complex(0.0, cycles * -TAU as f32).exp()
    })?;
    let roll = |x: ArrayD<Wide>, axis, by| {
        let length = x.len_of(Axis(axis));
        x.select(Axis(axis), &Vec::from_iter((0..length).map(|i| (i + length - by) % length)))
    };
    assert_close("the result", &shifted, &roll(roll(host, 0, 1), 1, 2), 2.0 * f32::FFT_BOUND)
}

fn lengths(geometry: Geometry) -> Vec<usize> {
    geometry.axes.iter().map(|&axis| geometry.shape[axis]).collect()
}

fn a_padded_filter_is_cropped_to_its_input(device: &Device, geometry: Geometry) -> Result {
    let mut shape = geometry.shape.to_vec();
    geometry.axes.iter().for_each(|&axis| shape[axis] = shape[axis] / 2 + 2);
    let options = FftOptions::new().axes(&signed(geometry.axes)).lengths(&lengths(geometry));

    let halves = Halves::new(false, geometry.shape, geometry.axes);
    let (x, host) = draw::<Complex<f32>>(&mut Random::new(1), &shape, device)?;
    let plan = FftPlan::<f32>::filter(&shape, device, &options, |bin, at| bin * marker(at))?;
    assert_close(
        "complex",
        &plan.run(&x)?,
        &halves.exact(&host, &halves.marks()),
        halves.bound::<f32>(),
    )?;

    let halves = Halves::new(true, geometry.shape, geometry.axes);
    let (mut x, host) = draw::<f32>(&mut Random::new(1), &shape, device)?;
    FftPlan::<f32>::real_filter(&shape, device, &options.hermitian(true), |bin, at| {
        bin * marker(at)
    })?
    .run_in_place(&mut x)?;
    assert_close("real, in place", &x, &halves.exact(&host, &halves.marks()), halves.bound::<f32>())
}

fn only_the_kept_results_come_back(device: &Device, geometry: Geometry) -> Result {
    let all = FftOptions::new().axes(&signed(geometry.axes));
    let kept = Vec::from_iter(geometry.axes.iter().map(|&axis| geometry.shape[axis] / 5 + 1));
    let some = all.clone().keep(&kept).hermitian(true);
    let first = |mut whole: ArrayD<Wide>| {
        for (&axis, &count) in geometry.axes.iter().zip(&kept) {
            whole.slice_axis_inplace(Axis(axis), (..count).into());
        }
        whole.as_standard_layout().into_owned()
    };
    let halves = Halves::new(true, geometry.shape, geometry.axes);
    let (x, host) = draw::<f32>(&mut Random::new(1), geometry.shape, device)?;
    let plan =
        FftPlan::<f32>::real_filter(geometry.shape, device, &some, |bin, at| bin * marker(at))?;
    let bound = 2.0 * halves.bound::<f32>();
    assert_close("filter", &plan.run(&x)?, &first(halves.exact(&host, &halves.marks())), bound)?;
    let whole = download(&fft::fftn(&x, &all)?)?;
    assert_close("fftn", &fft::fftn(&x, &some)?, &first(whole), bound)?;
    let whole = download(&fft::rfftn(&x, &all)?)?;
    assert_close("rfftn", &fft::rfftn(&x, &some)?, &first(whole), bound)?;
    let whole = download(&fft::irfftn(&x, &all.clone().lengths(&lengths(geometry)))?)?;
    assert_close(
        "irfftn",
        &fft::irfftn(&x, &some.lengths(&lengths(geometry)))?,
        &first(whole),
        bound,
    )?;
    for wrong in [&vec![0; kept.len()][..], &vec![1 << 20; kept.len()], &[1; 4]] {
        let refused = fft::fftn(&x, &all.clone().keep(wrong));
        assert_invalid(refused, &["fftn", &format!("{wrong:?}"), "kept"]);
    }
    Ok(())
}

/// A constant added to every bin comes back as a spike, whose height shows the scale.
fn the_norm_scales_the_spectrum_that_a_response_sees(device: &Device) -> Result {
    let (x, host) = draw::<Complex<f32>>(&mut Random::new(1), &[64], device)?;
    for (norm, spike) in [(Norm::Backward, 1.0), (Norm::Ortho, 8.0), (Norm::Forward, 64.0)] {
        let plan =
            FftPlan::<f32>::filter(&[64], device, &FftOptions::new().norm(norm), |bin, _| {
                bin + 1.0
            })?;
        let mut exact = host.clone();
        exact[[0]] += spike;
        assert_close(&format!("{norm:?}"), &plan.run(&x)?, &exact, 2.0 * f32::FFT_BOUND)?;
    }
    Ok(())
}

fn a_real_filter_runs_in_place(device: &Device, geometry: Geometry) -> Result {
    let halves = Halves::new(true, geometry.shape, geometry.axes);
    let (mut x, host) = draw::<f32>(&mut Random::new(1), geometry.shape, device)?;
    let options = halves.there.options().hermitian(true);
    FftPlan::<f32>::real_filter(geometry.shape, device, &options, |bin, at| bin * marker(at))?
        .run_in_place(&mut x)?;
    assert_close("the result", &x, &halves.exact(&host, &halves.marks()), halves.bound::<f32>())
}

fn a_filter_with_callbacks_runs_in_place(device: &Device, geometry: Geometry) -> Result {
    let halves = Halves::new(false, geometry.shape, geometry.axes);
    let (mut x, host) = draw::<Complex<f32>>(&mut Random::new(1), geometry.shape, device)?;
    FftPlan::<f32>::filter(geometry.shape, device, &halves.there.options(), |bin, at| {
        bin * marker(at)
    })?
    .load(|value: Expr<Complex<f32>>, at| value * marker(at))?
    .store(|value, at| value + marker(at))?
    .run_in_place(&mut x)?;
    let marks = halves.marks();
    assert_close(
        "the result",
        &x,
        &(halves.exact(&(host * &marks), &marks) + marks),
        halves.bound::<f32>(),
    )
}

fn bad_filters_are_refused(device: &Device) -> Result {
    let (x, _) = draw::<f32>(&mut Random::new(1), &[3, 64], device)?;
    assert_invalid(fft::filter(&x, &[1], |bin, _| bin * &x), &["filter", "[3, 64]", "[3, 33]"]);
    assert_invalid(fft::filter(&x, &[1, -1], |bin, _| bin), &["repeats"]);
    let cropping = FftOptions::new().lengths(&[32]);
    assert_invalid(
        FftPlan::<f32>::filter(&[3, 64], device, &cropping, |bin, _| bin),
        &["64", "32"],
    );
    Ok(())
}
