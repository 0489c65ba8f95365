//! Real values and half of the modes, against direct sums.

use std::f64::consts::TAU;
use std::iter::repeat_n;

use gridwave::nufft::{ModeOrder, NufftOptions, RealNufftPlan};
use gridwave::{Array, Complex, Device, Sign, fft};
use gridwave_support::{Random, Result, Wide};
use ndarray::{Array1, Array2, ArrayD, Axis, indices};

use super::plan::Way;
use super::problem::{Problem, usual};
use crate::check::{
    Precision, assert_close, assert_host_close, assert_invalid, download, draw, upload,
};
use crate::harness::{Cases, Need, case};

const SHAPES: [&[usize]; 6] = [&[300], &[1], &[2], &[12, 27], &[7, 1], &[5, 6, 10]];
const COUNT: usize = 400;
const SETS: usize = 2;

/// The last axis has an odd number of modes, so that the kept ones are among those of a complex transform.
#[derive(Clone, Copy, Debug)]
struct Size {
    modes: &'static [usize],
    points: usize,
    batch: usize,
    digits: i32,
}

const fn size(modes: &'static [usize], points: usize, batch: usize, digits: i32) -> Size {
    Size { modes, points, batch, digits }
}

const SINGLE: [Size; 5] = [
    size(&[301], 9000, 1, 4),
    size(&[12, 27], 9000, 3, 4),
    size(&[9, 12, 11], 20_000, 2, 2),
    size(&[40, 33, 37], 400, 3, 5),
    size(&[320, 321], 12_000, 5, 5),
];
const DOUBLE: [Size; 4] = [
    size(&[301], 9000, 1, 9),
    size(&[40, 27], 20_000, 3, 12),
    size(&[9, 12, 11], 20_000, 2, 4),
    size(&[40, 33, 37], 400, 3, 9),
];
const LARGE_SINGLE: [Size; 4] = [
    size(&[30, 21, 27], 200_000, 1, 5),
    size(&[40, 33], 20_000, 300, 4),
    size(&[24, 20, 31], 150_000, 1, 3),
    size(&[701, 701], 7_000_000, 1, 4),
];
const LARGE_DOUBLE: [Size; 2] =
    [size(&[24, 20, 31], 200_000, 1, 9), size(&[20, 21, 27], 200_000, 1, 13)];

const SPARSE_SINGLE: [Size; 2] = [size(&[50, 45], 150, 3, 4), size(&[90, 127], 200, 2, 3)];
const SPARSE_DOUBLE: [Size; 2] = [size(&[50, 45], 150, 3, 6), size(&[64, 101], 200, 2, 11)];

impl Size {
    fn problem(self) -> Problem {
        Problem::uniform(self.points, self.modes, 10_f64.powi(-self.digits)).batch(&[self.batch])
    }
}

pub fn cases() -> Vec<Cases> {
    vec![
        case!(real_transforms_match_the_direct_sums<f32, f64>, SHAPES).sampling(&["f32::300"]),
        case!(each_method_keeps_the_tolerance<f32>, SINGLE)
            .sampling_apart(&["f32::modes_12_27_points_9000_batch_3_digits_4"], &[]),
        case!(each_method_keeps_the_tolerance<f64>, DOUBLE).needing(Need::Speed),
        case!(each_method_keeps_the_tolerance<f32>, LARGE_SINGLE).needing(Need::Time),
        case!(each_method_keeps_the_tolerance<f64>, LARGE_DOUBLE).needing(Need::Time),
        case!(products_take_real_values<f32>, [SINGLE[1], LARGE_SINGLE[0]])
            .needing(Need::Matrices)
            .needing(Need::Time),
        case!(products_take_real_values<f64>, [DOUBLE[1], DOUBLE[2]])
            .needing(Need::Matrices)
            .needing(Need::Time),
        case!(strips_take_real_values<f32>, SPARSE_SINGLE)
            .sampling_apart(&["f32::modes_50_45_points_150_batch_3_digits_4"], &[]),
        case!(strips_take_real_values<f64>, SPARSE_DOUBLE).needing(Need::Speed),
        case!(a_crowd_of_real_values_keeps_the_tolerance<f32, f64>, 1..=3).needing(Need::Time),
        case!(at_even_points_they_are_the_real_ffts<f32, f64>, [8, 9]).needing(Need::Speed),
        case!(no_points_give_zeros_and_all_the_modes_are_refused),
    ]
}

fn real_transforms_match_the_direct_sums<T: Precision>(device: &Device, modes: &[usize]) -> Result {
    let (last, mut random) = (modes.len() - 1, Random::new(4));
    let kept = [&modes[..last], &[modes[last] / 2 + 1]].concat();
    for (order, period, sign) in
        [(ModeOrder::Centred, TAU, Sign::Plus), (ModeOrder::Fft, 3.0, Sign::Minus)]
    {
        let points = Vec::from_iter(modes.iter().map(|_| random.uniform(SETS * COUNT, -9.0..9.0)));
        let points = Vec::from_iter(
            points.iter().map(|axis| Vec::from_iter(axis.iter().map(|&x| x as f32))),
        );
        let arrays = points.iter().map(|axis| Array::from_slice(axis, &[SETS, COUNT], device));
        let options =
            NufftOptions::new().tolerance(usual::<T>()).mode_order(order).period(&[period]);
        let plan = RealNufftPlan::<T>::new(
            arrays.collect::<gridwave::Result<Vec<_>>>()?,
            modes,
            &options,
        )?;

        let entries = Vec::from_iter(indices(&kept[..]));
        let mode = |entry: usize, axis: usize| {
            let (index, length) = (entries[entry][axis], modes[axis]);
            match order {
                _ if axis == last => index as f64,
                ModeOrder::Fft => ((index + length / 2) % length) as f64 - (length / 2) as f64,
                _ => index as f64 - (length / 2) as f64,
            }
        };
        let rate = if sign == Sign::Plus { TAU / period } else { -TAU / period };
        let waves = Vec::from_iter((0..SETS).map(|set| {
            Array2::from_shape_fn([entries.len(), COUNT], |(entry, point)| {
                let terms = (0..=last)
                    .map(|axis| mode(entry, axis) * f64::from(points[axis][set * COUNT + point]));
                Wide::cis(rate * terms.sum::<f64>())
            })
        }));

        // Their mean is far from zero, as that of a density is.
        let values = Vec::from_iter(random.uniform(COUNT, 0.0..1.0).into_iter().map(T::rounded));
        let exact =
            waves.iter().flat_map(|own| own.dot(&Array1::from_iter(values.iter().map(Wide::from))));
        let exact = ArrayD::from_shape_vec([&[SETS], &kept[..]].concat(), exact.collect())?;
        let values =
            Array::from_vec(values.iter().copied().map(T::from_f64).collect(), &[COUNT], device)?;
        assert_close("type 1", &plan.type1(values, sign)?, &exact, plan.tolerance())?;

        let (coefficients, host) = draw::<Complex<T>>(&mut random, &kept, device)?;
        let copies =
            |entry: usize| if 2 * entries[entry][last] % modes[last] == 0 { 1.0 } else { 2.0 };
        let host =
            Array1::from_iter(host.iter().enumerate().map(|(entry, own)| own * copies(entry)));
        let exact = waves.iter().flat_map(|own| host.dot(own)).map(|sum| sum.re.into());
        let exact = ArrayD::from_shape_vec(vec![SETS, COUNT], exact.collect())?;
        // One mode's real part may be small beside the mode itself.
        let slack = if entries.len() < 3 { 10.0 } else { 1.0 };
        assert_close("type 2", &plan.type2(coefficients, sign)?, &exact, slack * plan.tolerance())?;
    }
    Ok(())
}

/// Compares a sample of the outputs of both types with the direct sums, for values around this `mean`.
fn check<T: Precision>(device: &Device, problem: &Problem, mean: f64) -> Result {
    let (plan, mut random) = (problem.real_plan::<T>(device)?, Random::new(2));
    let last = Axis(problem.modes().len());
    let zero = problem.modes()[last.0 - 1] / 2;
    let compare = |way: Way, input: &ArrayD<Wide>, output: &ArrayD<Wide>, chosen: &[usize]| {
        let exact = problem.exact::<T>(way, &problem.rows(way, input), chosen).into_dyn();
        let exact = if way == Way::ToPoints { exact.mapv(|sum| sum.re.into()) } else { exact };
        let found = problem.picked(way, output, chosen).into_dyn();
        assert_host_close(&format!("{problem}: {way:?}"), &found, &exact, plan.tolerance());
    };

    let values = random
        .array::<f64>(&problem.input_shape(Way::FromPoints))
        .mapv(|x| Wide::from(T::rounded(x + mean)));
    let mut modes = ArrayD::<Wide>::zeros(problem.input_shape(Way::ToPoints));
    let kept = download(&plan.type1(upload::<T>(&values, device)?, Sign::Plus)?)?;
    modes.slice_axis_mut(last, (zero..).into()).assign(&kept);
    // A mean puts the norm into the mode 0, which lies in the middle.
    let mut chosen = problem.sample(Way::FromPoints, &mut random);
    chosen.retain(|entry| entry % (2 * zero + 1) >= zero);
    chosen.push(problem.modes().iter().fold(0, |outer, length| outer * length + length / 2));
    compare(Way::FromPoints, &values, &modes, &chosen);

    let (coefficients, host) = draw::<Complex<T>>(&mut random, kept.shape(), device)?;
    modes.slice_axis_mut(last, (zero..).into()).assign(&host);
    modes.slice_axis_mut(last, (zero + 1..).into()).mapv_inplace(|mode| 2.0 * mode);
    let samples = download(&plan.type2(coefficients, Sign::Minus)?)?;
    compare(Way::ToPoints, &modes, &samples, &problem.sample(Way::ToPoints, &mut random));
    Ok(())
}

fn each_method_keeps_the_tolerance<T: Precision>(device: &Device, size: Size) -> Result {
    check::<T>(device, &size.problem(), 0.0)
}

fn products_take_real_values<T: Precision>(device: &Device, size: Size) -> Result {
    let method = size.problem().real_plan::<T>(device)?.summary()?.method;
    assert!(method.contains("matrix products"), "{size:?} takes {method}");
    check::<T>(device, &size.problem(), 0.0)
}

fn strips_take_real_values<T: Precision>(device: &Device, size: Size) -> Result {
    let method = size.problem().real_plan::<T>(device)?.summary()?.method;
    assert!(device.is_cpu() || method.contains("strips"), "{size:?} takes {method}");
    check::<T>(device, &size.problem(), 0.5)
}

fn a_crowd_of_real_values_keeps_the_tolerance<T: Precision>(
    device: &Device,
    dimensions: usize,
) -> Result {
    let modes = [&[101][..], &[20, 27], &[9, 12, 11]][dimensions - 1];
    let mut problem = Problem::uniform(5000, modes, usual::<T>()).batch(&[2]);
    problem.points.axes.iter_mut().for_each(|axis| axis.extend(repeat_n(0.3, 300_000)));
    check::<T>(device, &problem, 100.0)?;
    check::<T>(device, &problem.deterministic(), 100.0)
}

fn at_even_points_they_are_the_real_ffts<T: Precision>(device: &Device, length: usize) -> Result {
    let points = Array::<f32>::arange(0.0, length as f32, 1.0, device)?;
    let options = NufftOptions::new().tolerance(usual::<T>()).period(&[length as f64]);
    let plan = RealNufftPlan::<T>::new([points], &[length], &options)?;
    let (values, host) = draw::<T>(&mut Random::new(1), &[3, length], device)?;
    let spectrum = fft::rfft(&values)?;
    assert_close(
        "type 1",
        &plan.type1(values, Sign::Minus)?,
        &download(&spectrum)?,
        plan.tolerance(),
    )?;
    let exact = host.mapv(|value| value * length as f64);
    assert_close("type 2", &plan.type2(spectrum, Sign::Plus)?, &exact, plan.tolerance())
}

fn no_points_give_zeros_and_all_the_modes_are_refused(device: &Device) -> Result {
    let none = Array::<f32>::zeros(&[0], device)?;
    let plan = RealNufftPlan::<f32>::new([&none], &[6], &NufftOptions::new())?;
    assert_eq!(plan.type1(&none, Sign::Plus)?.to_vec()?, [Complex::ZERO; 4]);
    assert_eq!(plan.type2(Array::zeros(&[2, 4], device)?, Sign::Plus)?.shape(), [2, 0]);
    assert_invalid(plan.type2(Array::zeros(&[6], device)?, Sign::Plus), &["[6]", "[4] modes"]);
    Ok(())
}
