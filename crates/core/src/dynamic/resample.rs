//! Reading an array between its entries.

use gridwave_hal::resample::{
    self as hal, Extension, MAX_RESAMPLED_AXES, MAX_RESAMPLED_LENGTH, Resampling,
};
use gridwave_hal::{Formula, Operation, Scalar, Shape, View};

use super::tensor::Tensor;
use super::term::Term;
use crate::error::{invalid, require};
use crate::shape::{broadcast_shapes, checked_len, stretched, stretched_formula};
use crate::{Interpolation, Result};

impl Tensor {
    /// As [`Array::resample`](crate::Array::resample), with the parts of its border.
    pub fn resample(
        &self,
        coordinates: &[Term],
        interpolation: Interpolation,
        border: (Extension, Option<Scalar>),
    ) -> Result<Self> {
        let interpolation = match interpolation {
            Interpolation::Linear => hal::Interpolation::Linear,
            Interpolation::Cubic => hal::Interpolation::Cubic,
        };
        resample(
            self,
            coordinates,
            Resampling { interpolation, extension: border.0, outside: border.1 },
        )
    }
}

fn resample(source: &Tensor, coordinates: &[Term], spec: Resampling) -> Result<Tensor> {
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
    let target = device.allocate_like(Some(&view.buffer), &shape, view.dtype)?;
    if !target.layout.is_empty() {
        for formula in &mut coordinates {
            *formula = stretched_formula(std::mem::take(formula), &shape)?;
        }
        device.fit_together(&mut coordinates.iter_mut().collect::<Vec<_>>())?;
        let layout = stretched(&layout, &[&shape[..], cells].concat())?;
        let source = View { layout, ..view.clone() };
        device.execute(Operation::Resample {
            spec,
            source,
            coordinates,
            target: target.clone(),
        })?;
    }
    Ok(Tensor { view: target, device: device.clone() })
}
