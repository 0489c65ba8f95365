//! Making arrays, viewing, copying and writing them, and reading them back.

mod create;
mod join;
mod pad;
mod transfer;
mod views;
mod write;

use gridwave::{Complex, Element};
use ndarray::ArrayD;

use crate::harness::Cases;

pub fn cases() -> Vec<Cases> {
    let topics =
        [transfer::cases, create::cases, views::cases, write::cases, join::cases, pad::cases];
    topics.into_iter().flat_map(|topic| topic()).collect()
}

/// An element type, with values that use all of its bits.
pub trait Sample: Element {
    fn from_noise(noise: u64) -> Self;

    /// A C-ordered array of scattered values.
    fn samples(shape: &[usize]) -> ArrayD<Self> {
        let noise = |i: u64| (i + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23);
        let values =
            (0..shape.iter().product::<usize>()).map(|i| Self::from_noise(noise(i as u64)));
        ArrayD::from_shape_vec(shape, values.collect()).expect("there is a value for each element")
    }
}

macro_rules! samples {
    ($noise:ident: $($($element:ty),+ => $value:expr;)+) => {$($(
        impl Sample for $element {
            fn from_noise($noise: u64) -> Self {
                $value
            }
        }
    )+)+};
}
samples! { noise:
    bool => noise.is_multiple_of(3);
    u8, i16, u16, i32, u32, i64 => noise as Self;
    f32, f64 => noise as i64 as Self / 1e18;
    Complex<f32>, Complex<f64> => Self::new(Sample::from_noise(noise), Sample::from_noise(noise << 7));
}

/// Calls a generic function for each element type, and returns its first error.
macro_rules! for_each_element {
    ($function:ident $arguments:tt) => {
        $crate::array::for_each_element!(
            $function $arguments: bool, u8, i16, u16, i32, u32, i64, f32, f64,
            gridwave::Complex<f32>, gridwave::Complex<f64>
        )
    };
    ($function:ident $arguments:tt: $($element:ty),+) => {
        $($function::<$element> $arguments?;)+
    };
}
pub(crate) use for_each_element;
