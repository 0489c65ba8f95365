//! Sums and dot products along axes.

use gridwave::{Array, Complex, Device};
use gridwave_workspace::{Random, Result, Wide, widen};
use ndarray::{ArrayD, Axis};

use crate::array::Sample;
use crate::check::{Precision, assert_close, assert_equal, assert_invalid, draw, vector};
use crate::harness::{BASELINE, Cases, FULL, Need, case};
use crate::storage::Storage;

/// Roundings of one unit in the last place that a sum of random values may show.
const ROUNDINGS: f64 = 16.0;

pub fn cases() -> Vec<Cases> {
    vec![
        case!(any_set_of_axes_can_be_summed<f32, f64>).sampling_apart(&[1], &[0]),
        case!(long_and_short_axes_can_be_summed).needing(FULL),
        case!(a_view_of_any_strides_can_be_summed).needing(BASELINE),
        case!(a_dot_product_conjugates_its_left_side<f32, f64>),
        case!(integer_sums_wrap),
        case!(long_integer_sums_wrap).needing(Need::I64),
        case!(a_sum_of_nothing_is_zero),
        case!(nan_and_infinity_reach_the_sum),
        case!(a_hundred_million_single_values_sum_accurately).needing(FULL),
        case!(a_sum_gives_the_same_bits_each_time),
        case!(bad_axes_are_refused),
    ]
}

fn host_sum(x: &ArrayD<Wide>, axes: &[isize]) -> ArrayD<Wide> {
    let is_summed =
        |&axis: &usize| axes.iter().any(|a| a.rem_euclid(x.ndim() as isize) == axis as isize);
    (0..x.ndim()).rev().filter(is_summed).fold(x.clone(), |x, axis| x.sum_axis(Axis(axis)))
}

fn any_set_of_axes_can_be_summed<T: Precision>(device: &Device) -> Result {
    let (x, host) = draw::<T>(&mut Random::new(1), &[5, 3, 17, 6], device)?;
    for set in 0..16 {
        let axes = Vec::from_iter(
            [-1, 0, 2, -3]
                .into_iter()
                .enumerate()
                .filter_map(|(bit, axis)| (set >> bit & 1 == 1).then_some(axis)),
        );
        let squares = host_sum(&(&host * &host), &axes);
        assert_close(
            &format!("axes {axes:?}"),
            &(x.expr() * &x).sum(&axes)?,
            &squares,
            ROUNDINGS * T::ULP,
        )?;
    }
    Ok(())
}

fn long_and_short_axes_can_be_summed(device: &Device) -> Result {
    let shapes: [&[usize]; 6] =
        [&[8, 100_003], &[100_003, 8], &[1, 70_001], &[70_001, 1], &[257, 1025], &[33, 2, 4099]];
    for shape in shapes {
        let (x, host) = draw::<Complex<f32>>(&mut Random::new(1), shape, device)?;
        for axes in [&[0][..], &[-1], &[0, -1]] {
            // With a mean, the error is relative to a total that does not cancel.
            let (sum, exact) = ((x.expr() + 1.0).sum(axes)?, host_sum(&(&host + 1.0), axes));
            assert_close(&format!("{shape:?} along {axes:?}"), &sum, &exact, ROUNDINGS * f32::ULP)?;
        }
    }
    Ok(())
}

fn a_view_of_any_strides_can_be_summed(device: &Device) -> Result {
    let host = Random::new(1).array::<f32>(&[40, 9, 70]);
    for storage in Storage::ALL {
        let x = storage.upload(&host, device)?;
        for axes in [&[0][..], &[2], &[0, 2]] {
            let (what, exact) =
                (format!("{storage:?} along {axes:?}"), host_sum(&widen(&host), axes));
            assert_close(&what, &x.expr().sum(axes)?, &exact, ROUNDINGS * f32::ULP)?;
        }
    }
    Ok(())
}

fn a_dot_product_conjugates_its_left_side<T: Precision>(device: &Device) -> Result {
    let mut random = Random::new(1);
    let (x, left) = draw::<Complex<T>>(&mut random, &[6, 1, 300], device)?;
    let (y, right) = draw::<Complex<T>>(&mut random, &[5, 300], device)?;
    let products = &left.mapv(|z| z.conj()) * &right;
    for axes in [&[-1][..], &[0], &[1, 2]] {
        let (dot, exact) = (x.expr().dot(y.expr(), axes)?, host_sum(&products, axes));
        assert_close(&format!("axes {axes:?}"), &dot, &exact, ROUNDINGS * T::ULP)?;
    }
    Ok(())
}

macro_rules! assert_sums_wrap {
    ($integer:ty, $device:expr) => {
        let host = <$integer>::samples(&[3, 5001]);
        let expected = host.fold_axis(Axis(1), 0, |sum: &$integer, x| sum.wrapping_add(*x));
        let sums = Array::from_ndarray(&host, $device)?.expr().sum(&[1])?;
        assert_equal(stringify!($integer), &sums, &expected)?;
    };
}

fn integer_sums_wrap(device: &Device) -> Result {
    assert_sums_wrap!(i32, device);
    assert_sums_wrap!(u32, device);
    Ok(())
}

fn long_integer_sums_wrap(device: &Device) -> Result {
    assert_sums_wrap!(i64, device);
    Ok(())
}

fn a_sum_of_nothing_is_zero(device: &Device) -> Result {
    let empty = Array::<f32>::zeros(&[3, 0], device)?;
    assert_eq!((empty.expr() + 1.0).sum(&[1])?.to_vec()?, [0.0; 3]);
    assert_eq!(empty.expr().sum(&[0])?.shape(), [0]);
    Ok(())
}

/// A compensated sum would turn an infinity into NaN.
fn nan_and_infinity_reach_the_sum(device: &Device) -> Result {
    let mut rows = [[1.0f32; 3000]; 3];
    (rows[0][7], rows[1][1500]) = (f32::INFINITY, f32::NAN);
    (rows[2][0], rows[2][2999]) = (f32::INFINITY, f32::NEG_INFINITY);
    let sums =
        Array::from_slice(rows.as_flattened(), &[3, 3000], device)?.expr().sum(&[1])?.to_vec()?;
    assert!(sums[0] == f32::INFINITY && sums[1].is_nan() && sums[2].is_nan(), "{sums:?}");
    Ok(())
}

/// A running `f32` sum stops growing at 2^24.
fn a_hundred_million_single_values_sum_accurately(device: &Device) -> Result {
    let host = Vec::from_iter(Random::new(1).uniform(1000, 0.1..0.2).into_iter().map(|x| x as f32));
    let x = vector(&host, device)?.broadcast_to(&[100_000, 1000])?;
    let exact = ndarray::arr0(Wide::from(1e5 * host.iter().map(|&x| f64::from(x)).sum::<f64>()));
    assert_close("the total", &x.expr().sum(&[0, 1])?, &exact.into_dyn(), 1e-5)?;
    let pair = vector(&host[..2], device)?.broadcast_to(&[20_000_000, 2])?;
    let exact = widen(&ndarray::aview1(&host[..2])) * 2e7;
    assert_close("the columns", &pair.expr().sum(&[0])?, &exact.into_dyn(), 1e-5)
}

fn a_sum_gives_the_same_bits_each_time(device: &Device) -> Result {
    let (x, _) = draw::<f32>(&mut Random::new(1), &[1_000_003], device)?;
    let sums = (0..5).map(|_| x.expr().sum(&[0])?.item()).collect::<gridwave::Result<Vec<_>>>()?;
    assert_eq!(sums, [sums[0]; 5]);
    Ok(())
}

fn bad_axes_are_refused(device: &Device) -> Result {
    let (x, y) = (Array::<f32>::zeros(&[4, 5], device)?, Array::<f32>::zeros(&[6], device)?);
    assert_invalid(x.expr().sum(&[2]), &["sum", "2"]);
    assert_invalid(x.expr().sum(&[1, -1]), &["sum"]);
    assert_invalid(x.expr().dot(y.expr(), &[-1]), &["dot", "[4, 5]", "[6]"]);
    Ok(())
}
