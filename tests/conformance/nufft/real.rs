//! Real values and half of the modes, against direct sums.

use std::f64::consts::TAU;

use gridwave::nufft::{ModeOrder, NufftOptions, RealNufftPlan};
use gridwave::{Array, Complex, Device, Sign, fft};
use gridwave_support::{Random, Result, Wide};
use ndarray::{Array1, Array2, ArrayD, indices};

use super::problem::usual;
use crate::check::{Precision, assert_close, assert_invalid, download, draw};
use crate::harness::{Cases, Need, case};

const SHAPES: [&[usize]; 6] = [&[300], &[1], &[2], &[12, 27], &[7, 1], &[5, 6, 10]];
const COUNT: usize = 400;
const SETS: usize = 2;

pub fn cases() -> Vec<Cases> {
    vec![
        case!(real_transforms_match_the_direct_sums<f32, f64>, SHAPES).sampling(&["f32::300"]),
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
