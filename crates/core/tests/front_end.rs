//! What core does by itself for every backend: sharing, splitting, placeholders and limits.

use gridwave::fft::{self, FftOptions, FftPlan};
use gridwave::nufft::NufftPlan;
use gridwave::{Array, ArrayMut, Complex, Device, Error, ErrorKind, Expr, Real, Result};

fn counting(shape: &[usize]) -> Result<Array<i32>> {
    let values: Vec<i32> = (0..).take(shape.iter().product()).collect();
    Array::from_slice(&values, shape, &Device::cpu())
}

/// The sum of `count` distinct arrays of one element, each holding 1.
fn many_ones(count: usize) -> Result<Expr<f64>> {
    let one = || Array::from_slice(&[1.0], &[1], &Device::cpu());
    (0..count).try_fold(Expr::scalar(0.0), |sum, _| Ok(sum + one()?))
}

#[test]
fn every_handle_crosses_threads() {
    fn crosses<T: Send + Sync>() {}
    crosses::<(Device, Error, Array<u8>, ArrayMut<u8>, Expr<u8>, FftPlan<f32>, NufftPlan<f64>)>();
}

#[test]
fn real_and_complex_mix_in_either_order_in_generic_code() -> Result<()> {
    fn check<T: Real>() -> Result<()> {
        let (two, cpu) = (T::from_f64(2.0), Device::cpu());
        let real = Array::from_slice(&[two], &[], &cpu)?;
        let complex = Array::from_slice(&[Complex::<T>::i()], &[], &cpu)?;
        let value = &real / &complex + &real * &complex * two - &real + Complex::<T>::i() * &real;
        assert_eq!(value.eval()?.item()?, Complex::new(-two, two + two));
        Ok(())
    }
    check::<f32>().and(check::<f64>())
}

#[test]
fn a_literal_takes_the_precision_of_the_other_side() -> Result<()> {
    let x = Array::from_slice(&[Complex::new(0.0_f32, 2.0)], &[1], &Device::cpu())?;
    assert_eq!((1.0 - (3.0 * &x).abs() / 2.0).eval()?.item()?, -2.0_f32);
    assert_eq!((10 - counting(&[2])? * 3).eval()?.to_vec()?, [10, 7]);
    Ok(())
}

#[test]
fn a_partial_write_to_shared_storage_keeps_the_rest_and_the_other_handle() -> Result<()> {
    let original = counting(&[3, 3])?;
    let mut x = original.clone();
    x.slice_mut(0, 1..2)?.slice_mut(1, 1..2)?.update(|x| -x)?;
    assert_eq!(x.to_vec()?, [0, 1, 2, 3, -4, 5, 6, 7, 8]);
    assert_eq!(original.to_vec()?, counting(&[9])?.to_vec()?);
    Ok(())
}

#[test]
fn a_write_to_a_broadcast_array_reaches_one_element_only() -> Result<()> {
    let mut x = counting(&[2])?.broadcast_to(&[2, 2])?;
    x.slice_mut(0, ..1)?.assign(9)?;
    assert_eq!(x.to_vec()?, [9, 9, 0, 1]);
    Ok(())
}

#[test]
fn an_array_can_be_assigned_its_own_reverse() -> Result<()> {
    let mut x = counting(&[10_000])?;
    x.assign(x.step_by(0, -1)?)?;
    assert!(x.to_vec()?.into_iter().eq((0..10_000).rev()));
    Ok(())
}

#[test]
fn a_placeholder_that_escapes_is_refused() -> Result<()> {
    let (mut x, mut kept) = (counting(&[2])?, Expr::scalar(0));
    x.update(|x| {
        kept = x.clone();
        x
    })?;
    for error in [kept.eval().unwrap_err(), x.update(|x| x + &kept).unwrap_err()] {
        assert!(error.to_string().contains("callback's value or position"), "{error}");
    }
    Ok(())
}

#[test]
fn a_chain_of_a_million_nodes_is_refused_and_dropped() -> Result<()> {
    let chain = (0..1_000_000).fold(counting(&[1])?.expr(), |x, _| -x);
    assert!(chain.eval().unwrap_err().to_string().contains("4096 nodes"));
    Ok(())
}

#[test]
fn shared_nodes_count_once() -> Result<()> {
    let one = Array::from_slice(&[1.0], &[], &Device::cpu())?;
    let doubled = (0..100).fold(one.expr(), |x, _| &x + &x);
    assert_eq!(doubled.eval()?.item()?, 2.0_f64.powi(100));
    Ok(())
}

#[test]
fn many_arrays_and_scalars_are_split() -> Result<()> {
    let x = counting(&[3])?.expr().cast::<f64>();
    let sum = (0..500).fold(&x * many_ones(300)?, |sum, _| sum + &x * 2.0);
    assert_eq!(sum.eval()?.to_vec()?, [0.0, 1300.0, 2600.0]);
    assert_eq!(sum.sum(..)?.item()?, 3900.0);
    Ok(())
}

#[test]
fn many_arrays_in_every_callback_are_split() -> Result<()> {
    let (x, thirty) = (counting(&[4])?.expr().cast::<f64>(), many_ones(30)?);
    let options = FftOptions::new().lengths(&[8]);
    let plan = FftPlan::<f64>::real_filter(&[4], &Device::cpu(), &options, |bin, _| bin * &thirty)?
        .load(|value: Expr<f64>, _| value + &thirty)?
        .store(|value, at| (value / &thirty + at.index(0).cast::<f64>() + 0.5).cast::<i32>())?;
    assert_eq!(plan.run(x)?.to_vec()?, [30, 32, 34, 36]);
    Ok(())
}

#[test]
fn callbacks_see_the_frequencies_of_the_helpers() -> Result<()> {
    let cpu = Device::cpu();
    for length in 1..8 {
        let options = FftOptions::new().lengths(&[length]);
        let whole = FftPlan::<f64>::fftn(&[3], &cpu, &options)?.store(|_, at| at.frequency(0))?;
        let half = FftPlan::<f64>::rfftn(&[3], &cpu, &options)?.store(|_, at| at.frequency(-1))?;
        let whole = whole.run(Array::zeros(&[3], &cpu)?)?.to_vec()?;
        let half = half.run(Array::zeros(&[3], &cpu)?)?.to_vec()?;
        assert_eq!(whole, fft::fftfreq::<f64>(length, 1.0, &cpu)?.to_vec()?);
        assert_eq!(half, fft::rfftfreq::<f64>(length, 1.0, &cpu)?.to_vec()?);
    }
    Ok(())
}

#[test]
fn sizes_past_any_memory_are_errors() -> Result<()> {
    let (cpu, small) = (Device::cpu(), Array::<f32>::zeros(&[1], &Device::cpu())?);
    let vast = small.broadcast_to(&[1 << 55])?;
    let padded = |length| fft::fftn(&small, &FftOptions::new().lengths(&[length])).unwrap_err();
    let errors = [
        vast.to_vec().unwrap_err(),
        vast.expr().eval().unwrap_err(),
        fft::fftfreq::<f32>(1 << 55, 1.0, &cpu).unwrap_err(),
        fft::convolve(&vast, &small, &[0], fft::ConvolveMode::Full).unwrap_err(),
        padded(1 << 55),
        padded((1 << 55) - 55),
    ];
    for error in errors {
        assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    }
    assert_eq!(padded(usize::MAX).kind(), ErrorKind::InvalidArgument);
    Ok(())
}
