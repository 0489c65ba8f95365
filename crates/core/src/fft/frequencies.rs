//! The frequencies of a spectrum's bins, their order, and the lengths that are fast.

use gridwave_hal::fft::next_smooth;
use gridwave_hal::{Formula, Region, View};

use crate::array::Tensor;
use crate::error::{during, invalid, require};
use crate::expr::{Source, Term};
use crate::shape::resolve_axes;
use crate::{Array, Device, Element, IntoExpr, Real, Result};

/// Rolling `n` axes at once takes `2^n` copies of a part, so this trades launches against passes.
const AXES_IN_A_PASS: usize = 3;

/// The frequency of each bin of a transform of `length` samples that are `spacing` apart.
///
/// ```
/// use gridwave::{Device, fft};
///
/// let frequencies = fft::fftfreq::<f32>(4, 0.5, &Device::cpu())?;
/// assert_eq!(frequencies.to_vec()?, [0.0, 0.5, -1.0, -0.5]);
/// assert_eq!(fft::fftshift(&frequencies, &[0])?.to_vec()?, [-1.0, -0.5, 0.0, 0.5]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn fftfreq<T: Real>(length: usize, spacing: f64, device: &Device) -> Result<Array<T>> {
    let cycles = |bin| if bin < length.div_ceil(2) { bin as f64 } else { -((length - bin) as f64) };
    during("fft.fftfreq", || frequencies(length, length, spacing, device, cycles))
}

/// The frequency of each of the `length / 2 + 1` bins of a real transform. None is negative.
pub fn rfftfreq<T: Real>(length: usize, spacing: f64, device: &Device) -> Result<Array<T>> {
    let bins = length / 2 + 1;
    during("fft.rfftfreq", || frequencies(bins, length, spacing, device, |bin| bin as f64))
}

/// Moves the zero frequency from the first entry of each of `axes` to the centre, entry `n / 2`.
pub fn fftshift<T: Element>(input: impl IntoExpr<Element = T>, axes: &[isize]) -> Result<Array<T>> {
    during("fft.fftshift", || roll(&input.into_expr().term, axes, |n| n / 2).map(Array::typed))
}

/// The inverse of [`fftshift`], which differs from it for odd lengths.
pub fn ifftshift<T: Element>(
    input: impl IntoExpr<Element = T>,
    axes: &[isize],
) -> Result<Array<T>> {
    during("fft.ifftshift", || roll(&input.into_expr().term, axes, |n| n - n / 2).map(Array::typed))
}

/// The smallest length of at least `length` with no prime factor above 7. Every device transforms
/// such lengths at full speed.
///
/// ```
/// assert_eq!(gridwave::fft::next_fast_len(1021)?, 1024);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn next_fast_len(length: usize) -> Result<usize> {
    let too_long = || invalid!("the next fast length after {length} overflows; use a shorter one");
    during("fft.next_fast_len", || next_smooth(length, &[2, 3, 5, 7]).ok_or_else(too_long))
}

fn frequencies<T: Real>(
    bins: usize,
    length: usize,
    spacing: f64,
    device: &Device,
    cycles: impl Fn(usize) -> f64,
) -> Result<Array<T>> {
    require!(length > 0, "the length is 0; make it at least 1");
    require!(spacing.is_normal(), "the spacing is {spacing:e}; make it finite and not zero");
    let frequency = |bin| T::from_f64(cycles(bin) / length as f64 / spacing);
    Array::from_pieces(&[bins], device, |bins, values| {
        values.extend(bins[0].clone().map(frequency))
    })
}

/// Moves the entries of each axis forward, cyclically, by the `distance` for its length.
fn roll(input: &Term, axes: &[isize], distance: fn(usize) -> usize) -> Result<Tensor> {
    let Source { device, formula } = input.to_source()?;
    let axes = resolve_axes(axes, formula.shape.len())?;
    let mut passes = axes.chunks(AXES_IN_A_PASS);
    let mut view = roll_at_once(&device, &formula, passes.next().unwrap_or_default(), distance)?;
    for axes in passes {
        view = roll_at_once(&device, &Formula::array(view), axes, distance)?;
    }
    Ok(Tensor { view, device })
}

fn roll_at_once(
    device: &Device,
    source: &Formula,
    axes: &[usize],
    distance: fn(usize) -> usize,
) -> Result<View> {
    let target = device.allocate(&source.shape, source.dtype())?;
    // Bit `i` of a corner says whether it holds the entries that wrap around on `axes[i]`.
    for corner in 0..1 << axes.len() {
        let mut from: Region = source.shape.iter().map(|&length| 0..length).collect();
        let mut to = from.clone();
        for (bit, &axis) in axes.iter().enumerate() {
            let length = source.shape[axis];
            let distance = distance(length);
            (from[axis], to[axis]) = match corner >> bit & 1 {
                0 => (0..length - distance, distance..length),
                _ => (length - distance..length, 0..distance),
            };
        }
        device.map(&source.restricted(&from), &target.restricted(&to))?;
    }
    Ok(target)
}
