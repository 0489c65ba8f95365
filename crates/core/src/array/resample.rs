//! Reading an array between its entries.

use gridwave_hal::resample::{self as hal, MAX_RESAMPLED_AXES, MAX_RESAMPLED_LENGTH, Resampling};
use gridwave_hal::{Formula, Shape, View};

use super::Tensor;
use crate::device::Dispatch;
use crate::error::{during, invalid, require};
use crate::expr::Term;
use crate::shape::{broadcast_shapes, checked_len, stretched, stretched_formula};
use crate::{Array, Border, Inexact, IntoExpr, Result};

/// How values between the entries of an array are found. Both pass through the entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// From the 2 nearest entries on each axis.
    Linear,
    /// From the 4 nearest, by the Catmull-Rom spline, which is exact for quadratics.
    Cubic,
}

impl<T: Inexact> Array<T> {
    /// Reads the last 1, 2 or 3 axes at `coordinates`, of which there is an array or expression for
    /// each of them. Entry `i` lies at the coordinate `i`.
    ///
    /// The result has the shape that the coordinates broadcast to. If the array has further axes,
    /// they are batch axes and join that broadcast, each resampled axis counting as length 1. So
    /// frames of the shape `[t, h, w]` take coordinates of the shape `[t, m, n]`, or `[m, n]` for
    /// all alike, and give `[t, m, n]`.
    ///
    /// A NaN or infinite coordinate gives NaN. So does such an entry, wherever it is one of those
    /// that are read.
    ///
    /// ```
    /// use gridwave::{Array, Border, Device, Interpolation};
    ///
    /// let rows = Array::from_slice(&[0.0_f32, 10.0, 20.0, 5.0, 7.0, 9.0], &[2, 3], &Device::cpu())?;
    /// let x = Array::from_slice(&[0.5, 3.0], &[2], &Device::cpu())?;
    /// let values = rows.resample([x], Interpolation::Linear, Border::Edge)?;
    /// assert_eq!(values.to_vec()?, [5.0, 20.0, 6.0, 9.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn resample(
        &self,
        coordinates: impl IntoIterator<Item: IntoExpr<Element = T::Real>>,
        interpolation: Interpolation,
        border: Border<T>,
    ) -> Result<Self> {
        let coordinates: Vec<_> = coordinates.into_iter().map(|x| x.into_expr().term).collect();
        let interpolation = match interpolation {
            Interpolation::Linear => hal::Interpolation::Linear,
            Interpolation::Cubic => hal::Interpolation::Cubic,
        };
        let (extension, outside) = border.parts();
        let spec = Resampling { interpolation, extension, outside };
        during("array.resample", || resample(&self.tensor, &coordinates, &spec).map(Self::typed))
    }
}

fn resample(source: &Tensor, coordinates: &[Term], spec: &Resampling) -> Result<Tensor> {
    let Tensor { view, device } = source;
    let (own, count) = (&view.layout.shape, coordinates.len());
    require!(
        (1..=MAX_RESAMPLED_AXES.min(own.len())).contains(&count),
        "there are {count} coordinate arrays for shape {own:?}; \
         give one for each of its last 1 to {MAX_RESAMPLED_AXES} axes"
    );
    let (batch, cells) = own.split_at(own.len() - count);
    require!(
        cells.iter().all(|length| (1..=MAX_RESAMPLED_LENGTH).contains(length)),
        "the resampled axes have lengths {cells:?}; make each from 1 to {MAX_RESAMPLED_LENGTH}"
    );
    device.require_type(view.dtype)?;
    let formula = |term: &Term| term.to_formula_on(device, "the coordinates are", "the array is");
    let mut coordinates = coordinates.iter().map(formula).collect::<Result<Vec<Formula>>>()?;
    coordinates.iter().try_for_each(|formula| device.require_types_of(formula))?;

    // The source gets the result's axes in front of its cells.
    let mut layout = view.layout.clone();
    if !batch.is_empty() {
        (0..count).for_each(|_| layout.insert_axis(batch.len(), 1, 0));
    }
    let leading = Shape::from_slice(&layout.shape[..layout.rank() - count]);
    let places =
        coordinates.iter().try_fold(Shape::new(), |all, x| broadcast_shapes(&all, &x.shape))?;
    let shape = broadcast_shapes(&places, &leading).map_err(|_| {
        invalid!(
            "coordinates of shape {places:?} do not fit the batch of an array of shape {own:?}; \
             make them broadcast with {leading:?}"
        )
    })?;
    checked_len(&shape)?;
    let target = device.allocate(&shape, view.dtype)?;
    if !target.layout.is_empty() {
        for formula in &mut coordinates {
            *formula = stretched_formula(std::mem::take(formula), &shape)?;
        }
        device.fit_together(&mut coordinates.iter_mut().collect::<Vec<_>>())?;
        let layout = stretched(&layout, &[&shape[..], cells].concat())?;
        device.backend().resample(spec, &View { layout, ..view.clone() }, &coordinates, &target)?;
    }
    Ok(Tensor { view: target, device: device.clone() })
}
