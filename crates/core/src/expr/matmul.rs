//! Products of matrices.

use gridwave_hal::{Product, Shape};

use super::{Source, Term};
use crate::array::Tensor;
use crate::device::Dispatch;
use crate::error::{during, invalid, require};
use crate::shape::{broadcast_shapes, checked_len, stretched_formula};
use crate::{Array, Expr, Inexact, IntoExpr, Result};

impl<T: Inexact> Expr<T> {
    /// The products of the matrices in the last two axes with those of `right`. The other axes
    /// broadcast. It is tuned for many small matrices, of up to some hundreds of rows and columns.
    ///
    /// ```
    /// # use gridwave::{Array, Device};
    /// let points = Array::from_slice(&[1.0_f32, 2.0, 3.0, 4.0], &[2, 1, 2], &Device::cpu())?;
    /// let turn = Array::from_slice(&[0.0, 1.0, -1.0, 0.0], &[2, 2], &Device::cpu())?;
    /// assert_eq!(points.expr().matmul(&turn)?.to_vec()?, [-2.0, 1.0, -4.0, 3.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn matmul(&self, right: impl IntoExpr<Element = T>) -> Result<Array<T>> {
        during("matmul", || matmul(&self.term, &right.into_expr().term).map(Array::typed))
    }
}

fn matmul(left: &Term, right: &Term) -> Result<Tensor> {
    let Source { device, formula: left } = left.to_source()?;
    let right = right.to_formula_on(&device, "the right factor is", "the left is")?;
    let shapes = || format!("the factors have shapes {:?} and {:?}", left.shape, right.shape);
    let (Some((batch, &[rows, inner])), Some((other_batch, &[other_inner, columns]))) =
        (left.shape.split_last_chunk(), right.shape.split_last_chunk())
    else {
        return Err(invalid!("{}; give each at least two axes, with insert_axis", shapes()));
    };
    require!(
        inner == other_inner,
        "{}; give the left as many columns as the right has rows",
        shapes()
    );
    let batch = broadcast_shapes(batch, other_batch)
        .map_err(|_| invalid!("{}; make their leading axes broadcast", shapes()))?;
    let shape = |matrix: [usize; 2]| {
        let shape: Shape = batch.iter().copied().chain(matrix).collect();
        checked_len(&shape).map(|_| shape)
    };
    device.require_types_of(&left).and(device.require_types_of(&right))?;
    let (result, dtype) = (shape([rows, columns])?, left.dtype());
    if inner == 0 || result.contains(&0) {
        return Ok(Tensor { view: device.allocate_zeros(&result, dtype)?, device });
    }
    let mut left = stretched_formula(left, &shape([rows, inner])?)?;
    let mut right = stretched_formula(right, &shape([inner, columns])?)?;
    let view = device.allocate(&result, dtype)?;
    device.fit_together(&mut [&mut left, &mut right])?;
    device.backend().matmul(&Product::new(&left, &right, &view))?;
    Ok(Tensor { view, device })
}
