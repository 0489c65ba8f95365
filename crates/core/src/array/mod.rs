//! Strided arrays on a device.

mod create;
mod join;
#[cfg(feature = "ndarray-0_17")]
mod ndarray_0_17;
mod resample;
mod runs;
mod transfer;
mod views;
mod write;

use std::fmt;
use std::marker::PhantomData;

use gridwave_hal::View;

use crate::expr::Term;
use crate::{Device, Element, Expr};
pub use resample::Interpolation;
pub(crate) use runs::roll;
pub use write::ArrayMut;
pub(crate) use write::Destination;

/// An array on one device, with a static element type and up to 16 axes.
///
/// Cloning, slicing, permuting and broadcasting copy nothing. Writing needs `&mut`, and never shows
/// through another array, expression or plan: shared storage is left to them, and storage that is
/// not shared is written in place.
///
/// ```
/// # use gridwave::{Array, Device};
/// let cpu = Device::cpu();
/// let mut x = Array::from_slice(&[1, 2, 3, 4, 5, 6], &[2, 3], &cpu)?;
/// assert_eq!((x.shape(), x.len(), x.is_empty(), x.device()), (&[2, 3][..], 6, false, &cpu));
///
/// let last_column = x.slice(-1, 2..)?;
/// x.update(|x| x * 10)?;
/// assert_eq!(x.to_vec()?, [10, 20, 30, 40, 50, 60]);
/// assert_eq!(last_column.to_vec()?, [3, 6]);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Array<T> {
    pub(crate) tensor: Tensor,
    element: PhantomData<T>,
}

/// An array whose element type is known at run time.
#[derive(Clone)]
pub(crate) struct Tensor {
    pub(crate) view: View,
    pub(crate) device: Device,
}

impl<T: Element> Array<T> {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.tensor.view.layout.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.tensor.view.layout.len()
    }

    /// Whether some axis has length 0.
    pub fn is_empty(&self) -> bool {
        self.tensor.view.layout.is_empty()
    }

    /// The device that holds the array, and runs every operation on it.
    pub fn device(&self) -> &Device {
        &self.tensor.device
    }

    /// The array's values as an expression.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// # let cpu = Device::cpu();
    /// let x = Array::from_slice(&[-1, 2], &[2], &cpu)?;
    /// assert_eq!(x.expr().abs().eval()?.to_vec()?, [1, 2]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn expr(&self) -> Expr<T> {
        Expr::new(Term::operand(self.tensor.view.clone().into(), self.device()))
    }

    pub(crate) fn new(view: View, device: &Device) -> Self {
        Self::typed(Tensor { view, device: device.clone() })
    }

    pub(crate) fn typed(tensor: Tensor) -> Self {
        debug_assert_eq!(tensor.view.dtype, T::DTYPE);
        Self { tensor, element: PhantomData }
    }
}

/// Lets a plan take its coordinates as any list of arrays, or of references to them.
impl<T> AsRef<Self> for Array<T> {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<T: Element> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array<{}>({:?} on {})", T::DTYPE, self.shape(), self.device())
    }
}
