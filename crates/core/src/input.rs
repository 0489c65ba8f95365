//! What transforms and scatters read, and the slices that they read and write where they are.

use gridwave_hal::Layout;

use crate::dynamic::{Tensor, Values};
use crate::{ArrayMut, Element, IntoExpr, Number};

/// The values that a transform or a scatter reads: anything that is [`IntoExpr`], or else the
/// caller's own memory on the CPU, which is read where it is during the call.
///
/// That is a slice, a reference to a `Vec` or to a Rust array, or one of ndarray's views. A slice has
/// one axis, except that a plan reads it in its own shape, in C order.
///
/// ```
/// use gridwave::fft;
///
/// let samples = vec![1.0_f32, 0.0, -1.0, 0.0];
/// assert_eq!(fft::rfft(&samples)?.into_vec()?[1].re, 2.0);
/// assert_eq!(fft::rfft(&samples[..2])?.shape(), [2]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub trait Input: sealed::Lend {
    /// The type of the values.
    type Element: Element;
}

pub(crate) mod sealed {
    use super::Values;

    pub trait Lend: Sized {
        /// Hands `using` the values. A slice takes the shape that is `due`, if that has as many.
        ///
        /// Nothing that reads them may outlast `using`.
        fn lend_as<R>(self, due: &[usize], using: impl FnOnce(Values<'_>) -> R) -> R;

        /// Where the values lie and their number, if they are a slice.
        #[inline]
        fn as_slice(&self) -> Option<(*const u8, usize)> {
            None
        }

        /// The same as [`Self::lend_as`] where no shape is due.
        #[inline]
        fn lend<R>(self, using: impl FnOnce(Values<'_>) -> R) -> R {
            self.lend_as(&[0], using)
        }
    }
}

impl<X: IntoExpr> Input for X {
    type Element = X::Element;
}

impl<X: IntoExpr> sealed::Lend for X {
    #[inline]
    fn lend_as<R>(self, _: &[usize], using: impl FnOnce(Values<'_>) -> R) -> R {
        match self.as_tensor() {
            Some(tensor) => using(Values::Tensor(tensor)),
            None => using(Values::Term(&self.into_expr().term)),
        }
    }
}

/// Makes a type that derefs to a slice an input, and its mutable form a destination.
macro_rules! slices {
    ($($([$($generic:tt)+])? for $type:ty;)+) => {$(
        impl<T: Element $(, $($generic)+)?> Input for &$type {
            type Element = T;
        }

        impl<T: Element $(, $($generic)+)?> sealed::Lend for &$type {
            #[inline]
            fn lend_as<R>(self, due: &[usize], using: impl FnOnce(Values<'_>) -> R) -> R {
                let layout = Layout::contiguous(&[self.len()]);
                // SAFETY: The slice is borrowed until `using` returns, and is only read.
                let mut tensor = unsafe { Tensor::borrowed(self.as_ptr().cast(), T::DTYPE, layout) };
                tensor.unflatten(due);
                using(Values::Tensor(&tensor))
            }

            #[inline]
            fn as_slice(&self) -> Option<(*const u8, usize)> {
                Some((self.as_ptr().cast(), self.len()))
            }
        }

        impl<'a, T: Number $(, $($generic)+)?> From<&'a mut $type> for ArrayMut<'a, T> {
            #[inline]
            fn from(values: &'a mut $type) -> Self {
                Self::of_slice(&mut values[..])
            }
        }
    )+};
}

slices! {
    for [T];
    for Vec<T>;
    [const N: usize] for [T; N];
}
