//! Conversions to and from ndarray 0.17.

use ndarray::{ArrayD, ArrayRef, Dimension};

use crate::error::{during, invalid};
use crate::{Array, Device, Element, Result};

impl<T: Element> Array<T> {
    /// Copies a host array with any strides to `device`, in C order.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let host = ndarray::array![[1.0_f32, 2.0], [3.0, 4.0]];
    /// let transposed = Array::from_ndarray(&host.t(), &Device::cpu())?;
    /// assert_eq!(transposed.to_ndarray()?, host.t().into_dyn());
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn from_ndarray<D: Dimension>(host: &ArrayRef<T, D>, device: &Device) -> Result<Self> {
        during("array.from_ndarray", || match host.as_slice() {
            Some(data) => Self::from_slice(data, host.shape(), device),
            None => Self::from_pieces(host.shape(), device, |region, values| {
                let piece = host.slice_each_axis(|axis| region[axis.axis.index()].clone().into());
                // `for_each` runs whole rows at a time, where `extend` would step an index.
                piece.iter().for_each(|&value| values.push(value));
            }),
        })
    }

    /// Waits for the array's values, and copies them to the host in C order.
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        during("array.to_ndarray", || {
            ArrayD::from_shape_vec(self.shape(), self.to_vec()?)
                .map_err(|cause| invalid!("ndarray refuses shape {:?}: {cause}", self.shape()))
        })
    }
}
