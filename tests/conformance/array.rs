//! Making arrays, viewing them, and reading them back.

use std::any::type_name;

use gridwave::{Array, Complex, Device, Element};
use gridwave_workspace::Result;
use ndarray::{ArrayD, Axis, s};

use crate::check::{assert_equal, assert_invalid};
use crate::harness::{Cases, Need, case};
use crate::storage::Storage;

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

pub fn cases() -> Vec<Cases> {
    vec![
        case!(every_element_type_comes_back_unchanged),
        case!(zeros_are_zero_in_reused_memory),
        case!(views_of_every_element_type_come_back_unchanged),
        case!(host_arrays_may_have_any_strides),
        case!(a_single_element_is_an_item),
        case!(empty_arrays_keep_their_shape),
        case!(views_agree_with_ndarray),
        case!(a_reshape_keeps_c_order),
        case!(views_copy_nothing).needing(Need::OwnDevice),
        case!(bad_shapes_are_refused),
        case!(bad_views_are_refused),
    ]
}

fn every_element_type_comes_back_unchanged(device: &Device) -> Result {
    fn round_trip<T: Sample>(device: &Device) -> Result {
        for shape in [&[1][..], &[2], &[3], &[5, 7], &[], &[70_001]] {
            let host = T::samples(shape);
            let array = Array::from_slice(host.as_slice().ok_or("strided")?, shape, device)?;
            assert_eq!((array.len(), array.device()), (host.len(), device));
            assert_equal(type_name::<T>(), &array, &host)?;
            assert_eq!(array.to_ndarray()?, host);
        }
        Ok(())
    }
    for_each_element!(round_trip(device));
    Ok(())
}

fn zeros_are_zero_in_reused_memory(device: &Device) -> Result {
    fn zeros<T: Sample>(device: &Device) -> Result {
        drop(Array::from_ndarray(&T::samples(&[9, 111]), device)?);
        assert_equal(
            type_name::<T>(),
            &Array::<T>::zeros(&[9, 111], device)?,
            &ArrayD::default(vec![9, 111]),
        )
    }
    for_each_element!(zeros(device));
    Ok(())
}

fn views_of_every_element_type_come_back_unchanged(device: &Device) -> Result {
    fn view<T: Sample>(device: &Device) -> Result {
        let host = T::samples(&[3, 5, 7]);
        for storage in Storage::ALL {
            let what = format!("{storage:?} {}", type_name::<T>());
            assert_equal(&what, &storage.upload(&host, device)?, &host)?;
        }
        // A contiguous part whose first byte is misaligned for the narrow types.
        let middle = Array::from_ndarray(&host, device)?.slice(0, 1..2)?;
        assert_equal(type_name::<T>(), &middle, &host.slice(s![1..2, .., ..]))
    }
    for_each_element!(view(device));
    Ok(())
}

fn host_arrays_may_have_any_strides(device: &Device) -> Result {
    let host = f32::samples(&[4, 5, 6]);
    let broadcast = host.broadcast(vec![2, 4, 5, 6]).ok_or("no broadcast")?;
    for view in [host.t(), host.slice(s![..;-1, 1.., ..;2]).into_dyn(), broadcast] {
        assert_equal(
            &format!("strides {:?}", view.strides()),
            &Array::from_ndarray(&view, device)?,
            &view,
        )?;
    }
    Ok(())
}

fn a_single_element_is_an_item(device: &Device) -> Result {
    let host = i16::samples(&[4, 5]);
    let array = Array::from_ndarray(&host, device)?;
    assert_eq!(array.slice(0, 2..3)?.slice(1, 3..4)?.item()?, host[[2, 3]]);
    assert_invalid(array.item(), &["[4, 5]"]);
    assert_invalid(array.slice(0, 0..0)?.item(), &["[0, 5]"]);
    Ok(())
}

fn empty_arrays_keep_their_shape(device: &Device) -> Result {
    let empty = Array::<f32>::from_slice(&[], &[3, 0, 2], device)?;
    assert!(empty.is_empty());
    assert_eq!(empty.to_ndarray()?.shape(), [3, 0, 2]);
    assert_eq!(empty.step_by(1, -1)?.permute(&[1, 2, 0])?.shape(), [0, 2, 3]);
    assert_eq!(empty.reshape(&[0, 7])?.shape(), [0, 7]);
    assert_eq!((empty.expr() + 1.0).eval()?.shape(), [3, 0, 2]);
    Ok(())
}

fn views_agree_with_ndarray(device: &Device) -> Result {
    let host = f32::samples(&[4, 5, 6]);
    let x = Array::from_ndarray(&host, device)?;
    let column = host.slice(s![.., 2..3, ..]);
    let views = [
        ("slice", x.slice(-2, 1..4)?, host.slice(s![.., 1..4, ..]).into_dyn()),
        ("empty slice", x.slice(0, 4..4)?, host.slice(s![4..4, .., ..]).into_dyn()),
        ("step", x.step_by(2, 4)?, host.slice(s![.., .., ..;4]).into_dyn()),
        ("step back", x.step_by(-1, -4)?, host.slice(s![.., .., ..;-4]).into_dyn()),
        ("longest step", x.step_by(0, isize::MAX)?, host.slice(s![..1, .., ..]).into_dyn()),
        ("longest step back", x.step_by(0, isize::MIN)?, host.slice(s![3.., .., ..]).into_dyn()),
        ("permute", x.permute(&[-1, 0, 1])?, host.view().permuted_axes(vec![2, 0, 1])),
        ("insert", x.insert_axis(1)?, host.view().insert_axis(Axis(1))),
        ("insert last", x.insert_axis(-1)?, host.view().insert_axis(Axis(3))),
        (
            "broadcast",
            x.slice(1, 2..3)?.broadcast_to(&[2, 4, 3, 6])?,
            column.broadcast(vec![2, 4, 3, 6]).ok_or("no broadcast")?,
        ),
        (
            "chain",
            x.step_by(1, -1)?.slice(1, 1..5)?.step_by(1, 3)?.permute(&[2, 1, 0])?,
            host.slice(s![.., ..4;-3, ..]).reversed_axes().into_dyn(),
        ),
    ];
    for (name, view, expected) in views {
        assert_equal(name, &view, &expected)?;
        assert_equal(
            &format!("{name}, doubled"),
            &(view.expr() * 2.0).eval()?,
            &(&expected * 2.0),
        )?;
    }
    Ok(())
}

fn a_reshape_keeps_c_order(device: &Device) -> Result {
    let host = i32::samples(&[4, 5, 6]);
    for storage in Storage::ALL {
        for shape in [&[120][..], &[20, 6], &[2, 2, 5, 1, 3, 2], &[6, 20]] {
            let reshaped = storage.upload(&host, device)?.reshape(shape)?;
            assert_equal(&format!("{storage:?} to {shape:?}"), &reshaped, &host.to_shape(shape)?)?;
        }
    }
    Ok(())
}

fn views_copy_nothing(device: &Device) -> Result {
    let x = Array::<f32>::zeros(&[64, 64], device)?;
    let before = device.memory_usage();
    let _views = [
        x.clone(),
        x.slice(1, 3..9)?.step_by(0, -2)?.permute(&[1, 0])?.insert_axis(0)?,
        x.broadcast_to(&[1000, 64, 64])?,
        x.reshape(&[4, 1024])?,
        x.to_device(device)?,
    ];
    assert_eq!(device.memory_usage(), before);
    Ok(())
}

fn bad_shapes_are_refused(device: &Device) -> Result {
    assert_invalid(Array::from_slice(&[1.0f32; 7], &[2, 3], device), &["7", "[2, 3]"]);
    assert_invalid(Array::<f32>::zeros(&[1; 17], device), &["17", "16"]);
    assert_invalid(Array::<f32>::zeros(&[usize::MAX, 2], device), &[]);
    assert_invalid(Array::<f32>::zeros(&[1 << 32, 1 << 32], device), &[]);
    assert_invalid(Array::<f32>::from_slice(&[], &[0, usize::MAX, 2], device), &[]);
    Ok(())
}

fn bad_views_are_refused(device: &Device) -> Result {
    let x = Array::<f32>::zeros(&[4, 5], device)?;
    assert_invalid(x.slice(2, 0..1), &["slice", "2"]);
    assert_invalid(x.slice(-3, 0..1), &["-3"]);
    assert_invalid(x.slice(isize::MIN, 0..1), &[]);
    assert_invalid(x.slice(1, 2..6), &["6", "5"]);
    assert_invalid(x.slice(1, std::ops::Range { start: 3, end: 2 }), &["3", "2"]);
    assert_invalid(x.step_by(0, 0), &["step"]);
    assert_invalid(x.permute(&[0]), &["permute"]);
    assert_invalid(x.permute(&[1, -1]), &["permute"]);
    assert_invalid(x.broadcast_to(&[4, 6]), &["[4, 5]", "[4, 6]"]);
    assert_invalid(x.broadcast_to(&[5]), &["[4, 5]", "[5]"]);
    assert_invalid(x.broadcast_to(&[usize::MAX, 4, 5]), &[]);
    assert_invalid(x.reshape(&[3, 7]), &["[4, 5]", "[3, 7]"]);
    assert_invalid(x.insert_axis(3), &["3"]);
    assert_invalid(Array::<f32>::zeros(&[1; 16], device)?.insert_axis(0), &["16"]);
    Ok(())
}
