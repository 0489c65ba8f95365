//! Casts, against Rust's `as`.

use std::any::type_name;

use gridwave::fft::{self, FftOptions};
use gridwave::nufft::{NufftOptions, NufftPlan};
use gridwave::{Array, Border, Complex, Device, Element, ErrorKind, Interpolation};
use gridwave_support::{Random, Result};

use crate::array::for_each_element;
use crate::check::{assert_invalid, assert_refused, vector};
use crate::harness::{Cases, Need, case};

pub fn cases() -> Vec<Cases> {
    vec![
        case!(casts_match_the_host),
        case!(casts_of_doubles_match_the_host).needing(Need::F64),
        case!(casts_of_long_integers_match_the_host).needing(Need::I64),
        case!(doubles_and_long_integers_cast_to_each_other).needing(Need::F64).needing(Need::I64),
        case!(a_cast_to_a_narrow_type_takes_effect_inside_an_expression),
        case!(wide_arrays_are_narrowed_on_every_device),
        case!(a_complex_value_does_not_cast_to_a_real_one),
        case!(wide_types_are_refused_exactly_where_they_are_unsupported),
    ]
}

/// A value of any real or integer type, exactly.
#[derive(Clone, Copy)]
enum Exact {
    Integer(i128),
    Real(f64),
}

trait Target: Element {
    fn cast(value: Exact) -> Self;
}

trait Source: Target {
    fn exact(self) -> Exact;
}

macro_rules! primitives {
    ($variant:ident: $($primitive:ty),+) => {$(
        impl Target for $primitive {
            fn cast(value: Exact) -> Self {
                match value {
                    Exact::Integer(integer) => integer as Self,
                    Exact::Real(real) => real as Self,
                }
            }
        }

        impl Source for $primitive {
            fn exact(self) -> Exact {
                Exact::$variant(self.into())
            }
        }
    )+};
}
primitives!(Integer: u8, i16, u16, i32, u32, i64);
primitives!(Real: f32, f64);

impl Target for bool {
    fn cast(value: Exact) -> Self {
        f64::cast(value) != 0.0
    }
}

impl Source for bool {
    fn exact(self) -> Exact {
        Exact::Integer(self.into())
    }
}

impl<T: Target + gridwave::Real> Target for Complex<T> {
    fn cast(value: Exact) -> Self {
        Self::from(T::cast(value))
    }
}

/// Both sides of the limits of every type, fractions, and what is not finite.
fn hard_values() -> impl Iterator<Item = Exact> {
    let limits = [0, 7, 8, 15, 16, 24, 31, 32, 53, 63].map(|bits| 1i128 << bits);
    let integers = limits.into_iter().flat_map(|limit| [limit - 1, limit, limit + 1]);
    let reals = [0.4, 0.9, 2.5, 255.9, 65535.5, 1e10, 1e30, 1e300, f64::INFINITY, f64::NAN];
    let integers = integers.flat_map(|x| [x, -x]).map(Exact::Integer);
    integers.chain(reals.into_iter().flat_map(|x| [x, -x]).map(Exact::Real))
}

fn check<A: Source, B: Target>(device: &Device) -> Result {
    let values = Vec::from_iter(hard_values().map(A::cast));
    let result = vector(&values, device)?.expr().cast::<B>().eval()?.to_vec()?;
    for (i, value) in values.iter().enumerate() {
        // As text, NaN equals itself.
        let (actual, expected) =
            (format!("{:?}", result[i]), format!("{:?}", B::cast(value.exact())));
        assert_eq!(actual, expected, "{value:?} from {} to {}", type_name::<A>(), type_name::<B>());
    }
    Ok(())
}

/// Checks the casts between `T` and the types that every device has.
macro_rules! with_common_types {
    ($name:ident<$T:ident: $bound:ident>, |$other:ident| <$from:ty, $to:ty>) => {
        fn $name<$T: $bound>(device: &Device) -> Result {
            with_common_types!(@each device, $other, $from, $to; bool, u8, i16, u16, i32, u32, f32);
            Ok(())
        }
    };
    (@each $device:ident, $other:ident, $from:ty, $to:ty; $($common:ty),+) => {$({
        type $other = $common;
        check::<$from, $to>($device)?;
    })+};
}
with_common_types!(check_casts_to<T: Target>, |Common| <Common, T>);
with_common_types!(check_casts_from<T: Source>, |Common| <T, Common>);

fn casts_match_the_host(device: &Device) -> Result {
    for_each_element!(check_casts_to(device): bool, u8, i16, u16, i32, u32, f32, Complex<f32>);
    Ok(())
}

fn casts_of_doubles_match_the_host(device: &Device) -> Result {
    for_each_element!(check_casts_to(device): f64, Complex<f64>);
    check_casts_from::<f64>(device)?;
    check::<f64, Complex<f32>>(device)?;
    check::<f64, Complex<f64>>(device)?;
    let single = vector(&[Complex::new(0.1f64, -0.3)], device)?.expr().cast::<Complex<f32>>();
    assert_eq!(single.eval()?.item()?, Complex::new(0.1f32, -0.3));
    let double = single.cast::<Complex<f64>>().eval()?.item()?;
    assert_eq!(double, Complex::new(0.1f32.into(), (-0.3f32).into()));
    Ok(())
}

fn casts_of_long_integers_match_the_host(device: &Device) -> Result {
    check_casts_to::<i64>(device)?;
    check_casts_from::<i64>(device)?;
    check::<i64, Complex<f32>>(device)
}

fn doubles_and_long_integers_cast_to_each_other(device: &Device) -> Result {
    check::<i64, f64>(device)?;
    check::<f64, i64>(device)?;
    check::<i64, Complex<f64>>(device)
}

/// A kernel holds narrow values in wide registers, where nothing wraps unless it is made to.
fn a_cast_to_a_narrow_type_takes_effect_inside_an_expression(device: &Device) -> Result {
    let x = vector(&[300, -1, 40_000, 70_000], device)?.expr();
    assert_eq!(x.cast::<u8>().cast::<i32>().eval()?.to_vec()?, [44, 255, 64, 112]);
    assert_eq!(x.cast::<i16>().cast::<i32>().eval()?.to_vec()?, [300, -1, -25_536, 4464]);
    assert_eq!(
        x.cast::<u16>().cast::<f32>().eval()?.to_vec()?,
        [300.0, 65_535.0, 40_000.0, 4464.0]
    );
    assert_eq!(x.cast::<bool>().cast::<i32>().sum(&[0])?.item()?, 4);
    Ok(())
}

fn wide_arrays_are_narrowed_on_every_device(device: &Device) -> Result {
    let (ulp, least) = (f64::from(f32::EPSILON), f64::from(f32::from_bits(1)));
    let ties = [
        1.0 + ulp / 2.0,
        1.0 + 1.5 * ulp,
        least / 2.0,
        1.5 * least,
        (2.0 - ulp / 2.0) * 2_f64.powi(127),
    ];
    let mut doubles = vec![0.0, 5e-324, 1e-60, 1e300, f64::INFINITY, f64::NAN];
    doubles.extend(ties.into_iter().flat_map(|tie| [tie.next_down(), tie, tie.next_up()]));
    doubles.extend(Random::new(1).uniform(999, -110.0..95.0).into_iter().map(f64::exp));
    doubles.extend(Vec::from_iter(doubles.iter().map(|x| -x)));
    // A device that has `f64` may drop subnormal results.
    let is_right = |found: f32, given: f64| {
        let due = given as f32;
        found.to_bits() == due.to_bits()
            || found.is_nan() && due.is_nan()
            || device.supports_f64() && due.is_subnormal() && found == 0.0
    };
    let singles = vector(&doubles, device)?.expr().cast::<f32>().eval()?.to_vec()?;
    let pairs = Vec::from_iter(doubles.chunks(2).map(|pair| Complex::new(pair[0], pair[1])));
    let parts = vector(&pairs, device)?.expr().cast::<Complex<f32>>().eval()?.to_vec()?;
    let parts = Vec::from_iter(parts.iter().flat_map(|z| [z.re, z.im]));
    for ((single, part), given) in singles.into_iter().zip(parts).zip(doubles) {
        assert!(
            is_right(single, given) && is_right(part, given),
            "{given:e} became {single:e} and {part:e}"
        );
    }
    let integers = vector(&[-3_i64, 7, (5 << 32) + 9], device)?;
    assert_eq!(integers.expr().cast::<i32>().eval()?.to_vec()?, [-3, 7, 9]);
    Ok(())
}

fn a_complex_value_does_not_cast_to_a_real_one(device: &Device) -> Result {
    let x = Array::<Complex<f32>>::zeros(&[3], device)?;
    assert_invalid(x.expr().cast::<f32>().eval(), &["Complex<f32>"]);
    Ok(())
}

fn wide_types_are_refused_exactly_where_they_are_unsupported(device: &Device) -> Result {
    let x = vector(&[1.0f32, 2.0], device)?;
    let doubles = vector(&[1.0f64, 2.0], device)?;
    let (row, doubled) = (doubles.insert_axis(0)?, &doubles * 2.0);
    let resampled = doubles.resample([&doubles], Interpolation::Linear, Border::Edge);
    let attempts = [
        ("i64", device.supports_i64(), x.expr().argmax::<i64>(0).map(drop)),
        ("f64", device.supports_f64(), doubles.expr().median(0).map(drop)),
        ("f64", device.supports_f64(), row.expr().matmul(doubles.insert_axis(1)?).map(drop)),
        ("f64", device.supports_f64(), resampled.map(drop)),
        ("f64", device.supports_f64(), Array::stack([doubled], 0).map(drop)),
        ("i64", device.supports_i64(), x.expr().cast::<i64>().eval().map(drop)),
        ("f64", device.supports_f64(), x.expr().cast::<f64>().cast::<u8>().eval().map(drop)),
        (
            "f64",
            device.supports_f64(),
            fft::fftn(&vector(&[Complex::new(1.0f64, 0.0); 2], device)?, &FftOptions::new())
                .map(drop),
        ),
        (
            "f64",
            device.supports_f64(),
            NufftPlan::<f64>::new([&x], &[4], &NufftOptions::new()).map(drop),
        ),
    ];
    for (name, is_supported, outcome) in attempts {
        if is_supported {
            outcome?;
        } else {
            assert_refused(outcome, ErrorKind::Unsupported, &[name, device.name()]);
        }
    }
    Ok(())
}
