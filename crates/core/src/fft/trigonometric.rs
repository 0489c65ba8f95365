//! The cosine and sine transforms, as in SciPy.

use super::FftPlan;
use super::functions::transform;
use crate::dynamic::fft::Function;
use crate::error::during;
use crate::options::{FftOptions, TransformType};
use crate::{Array, Device, Inexact, Input, Real, Result};

/// Declares a transform, its short form and its plan. The examples transform 1 alone, which gives the `result`.
macro_rules! trigonometric {
    ($($(#[$doc:meta])+ $name:ident, $short:ident: $is_sine:literal, $is_inverse:literal, $result:literal;)+) => {$(
        $(#[$doc])+
        /// Complex values have their parts transformed in turn.
        ///
        /// ```
        /// # use gridwave::fft::{self, FftOptions, TransformType};
        /// # use gridwave::{Array, Device};
        /// let one = Array::full(&[1], 1.0_f32, &Device::cpu())?;
        #[doc = concat!("let result = fft::", stringify!($name), "(&one, TransformType::II, &FftOptions::new())?;")]
        #[doc = concat!("assert_eq!(result.to_vec()?, [", $result, "]);")]
        /// # gridwave::Result::<()>::Ok(())
        /// ```
        pub fn $name<T: Inexact>(input: impl Input<Element = T>, own: TransformType, options: &FftOptions) -> Result<Array<T>> {
            let function = Function::trigonometric($is_sine, $is_inverse, own, options);
            transform(concat!("fft.", stringify!($name)), function, input, options)
        }

        #[doc = concat!("[`", stringify!($name), "`] of type 2 along the last axis.")]
        ///
        /// ```
        /// # use gridwave::{Array, Device, fft};
        /// let one = Array::full(&[1], 1.0_f32, &Device::cpu())?;
        #[doc = concat!("assert_eq!(fft::", stringify!($short), "(&one)?.to_vec()?, [", $result, "]);")]
        /// # gridwave::Result::<()>::Ok(())
        /// ```
        pub fn $short<T: Inexact>(input: impl Input<Element = T>) -> Result<Array<T>> {
            $name(input, TransformType::II, &FftOptions::new().axes(&[-1]))
        }

        impl<T: Real> FftPlan<T> {
            #[doc = concat!("Plans [`", stringify!($name), "`] for real input of `shape`.")]
            ///
            /// ```
            /// # use gridwave::fft::{FftOptions, FftPlan, TransformType};
            /// # use gridwave::{Array, Device};
            /// let (cpu, options) = (Device::cpu(), FftOptions::new());
            #[doc = concat!("let plan = FftPlan::<f32>::", stringify!($name), "(&[1], &cpu, TransformType::II, &options)?;")]
            #[doc = concat!("assert_eq!(plan.run(Array::full(&[1], 1.0_f32, &cpu)?)?.to_vec()?, [", $result, "]);")]
            /// # gridwave::Result::<()>::Ok(())
            /// ```
            pub fn $name(shape: &[usize], device: &Device, own: TransformType, options: &FftOptions) -> Result<FftPlan<T, T, T>> {
                let function = Function::trigonometric($is_sine, $is_inverse, own, options);
                during(concat!("fft_plan.", stringify!($name)), || FftPlan::of(function, shape, device, options))
            }
        }
    )+};
}

trigonometric! {
    /// The discrete cosine transform. Type 2 of length `n` is `2 sum_j x[j] cos(pi k (2 j + 1) / 2 n)`.
    dctn, dct: false, false, "2.0";
    /// The inverse of [`dctn`] of the same type.
    idctn, idct: false, true, "0.5";
    /// The discrete sine transform. Type 2 of length `n` is `2 sum_j x[j] sin(pi (k + 1) (2 j + 1) / 2 n)`.
    dstn, dst: true, false, "2.0";
    /// The inverse of [`dstn`] of the same type.
    idstn, idst: true, true, "0.5";
}
