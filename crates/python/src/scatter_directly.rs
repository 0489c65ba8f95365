//! The [usual](crate::direct) calls of scatters and deposits.

use gridwave::dynamic::hal::Shape;
use gridwave::dynamic::scatter::{self as dynamic, Particles};
use gridwave::dynamic::{Destination, Tensor};
use pyo3::prelude::*;
use pyo3::types::PyInt;
use smallvec::SmallVec;

use crate::direct::{HALVES, Input, integers};
use crate::error::Result;
use crate::scatter::{Indexing, Placing, ScatterPlan, combination, indexing};
use crate::types::{DType, Precision};
use crate::values::{self, Value};

/// A plan, or an index that lies beside the values.
enum Picks<'a> {
    Plan(&'a dynamic::Plan),
    Index(Tensor),
}

impl<'a> Picks<'a> {
    /// Also gives the values, if both are usual.
    fn with<'py>(
        library: &'a Bound<'py, PyAny>,
        index: &'a Bound<'py, PyAny>,
        values: &'a Bound<'py, PyAny>,
    ) -> Result<Option<(Self, Input<'a, 'py>)>> {
        let suits = |Input { tensor, .. }: &Input| {
            let is_double = tensor.dtype().precision() == Some(Precision::Double);
            !tensor.shape().is_empty() && (!is_double || tensor.device().supports_f64())
        };
        let Some(values) = Input::keeping(HALVES, library, values)?.filter(suits) else {
            return Ok(None);
        };
        let is_index = |index: &Tensor| matches!(index.dtype(), DType::I32 | DType::I64);
        let picks = match index.cast_exact::<ScatterPlan>() {
            Ok(plan) => Some(&*plan.get().0)
                .filter(|plan| plan.device() == values.tensor.device())
                .map(Self::Plan),
            Err(_) => values.companion(index)?.filter(is_index).map(Self::Index),
        };
        Ok(picks.map(|picks| (picks, values)))
    }

    /// That of a new result with `size` bins, or without a size that of a gather, unless the index
    /// stretches the values or something is empty.
    fn result_shape(&self, values: &[usize], axis: isize, size: Option<usize>) -> Option<Shape> {
        let own = match self {
            Self::Plan(plan) => plan.shape(),
            Self::Index(index) => index.shape(),
        };
        let rank = values.len();
        let axis = Some(if axis < 0 { rank.checked_add_signed(axis)? } else { axis as usize })
            .filter(|&axis| axis < rank)?;
        let fits = |other: usize| other == axis || own[other] == 1 || own[other] == values[other];
        let length = match own {
            &[length] => length,
            _ if own.len() == rank && (0..rank).all(fits) => own[axis],
            _ => return None,
        };
        let mut shape = Shape::from_slice(values);
        shape[axis] = size.unwrap_or(length);
        (length > 0 && !values.contains(&0)).then_some(shape)
    }
}

/// A new scatter into `size` bins, or a gather.
#[pyfunction]
pub fn scatter_directly<'py>(
    name: &str,
    library: &Bound<'py, PyAny>,
    index: &Bound<'py, PyAny>,
    values: &Bound<'py, PyAny>,
    size: &Bound<'py, PyAny>,
    options: Indexing,
) -> Result<Option<Bound<'py, PyAny>>> {
    let (combine, size) = match (name, size.cast_exact::<PyInt>()) {
        ("gather", _) => (None, None),
        ("add" | "min" | "max" | "mean" | "assign", Ok(size)) => {
            let Ok(size) = size.extract() else { return Ok(None) };
            (Some(combination(name)?), Some(size))
        }
        _ => return Ok(None),
    };
    let Some((picks, values)) = Picks::with(library, index, values)? else { return Ok(None) };
    let input = &values.tensor;
    let Some(shape) = picks.result_shape(input.shape(), options.0, size) else { return Ok(None) };
    match picks {
        Picks::Plan(plan) => {
            values.result(input.dtype(), &shape, |out| plan.fill(combine, input, out))
        }
        Picks::Index(index) => {
            let options = &indexing(options)?;
            let fill = |out: Destination<'_>| {
                dynamic::fill(combine, &index.term(), &input.term(), out, options)
            };
            values.result(input.dtype(), &shape, fill)
        }
    }
}

/// Combines into an array of the values' type, and tells whether it has. `claim` is first called with
/// the library, that array and its memory, and gives the memory that is to be written.
#[pyfunction]
pub fn scatter_into_directly<'py>(
    name: &str,
    library: &Bound<'py, PyAny>,
    arrays: (Bound<'py, PyAny>, Bound<'py, PyAny>, Bound<'py, PyAny>),
    claim: &Bound<'py, PyAny>,
    options: Indexing,
) -> Result<bool> {
    let (index, values, into) = arrays;
    let Some((picks, values)) = Picks::with(library, &index, &values)? else { return Ok(false) };
    let is_alike = |bins: &Tensor| bins.dtype() == values.tensor.dtype();
    let Some(bins) = values.companion(&into)?.filter(is_alike) else { return Ok(false) };
    let bins: values::Tensor = claim
        .call1((library, &into, values::Tensor::from(bins)))?
        .extract()
        .map_err(PyErr::from)?;
    let (combine, options, input) =
        (combination(name)?, &indexing(options)?, Value(values.tensor.term()));
    values
        .run(|| {
            Ok(match picks {
                Picks::Plan(plan) => {
                    bins.write([input], |read, bins| plan.scatter_into(combine, &read[0], bins))
                }
                Picks::Index(index) => bins.write([Value(index.term()), input], |read, bins| {
                    dynamic::scatter_into(combine, &read[0], &read[1], bins, options)
                }),
            })
        })?
        .map(|()| true)
}

/// A new grid of this `shape`, from a weight for each point.
#[pyfunction]
pub fn deposit_directly<'py>(
    library: &Bound<'py, PyAny>,
    points: &Bound<'py, PyAny>,
    weights: &Bound<'py, PyAny>,
    shape: &Bound<'py, PyAny>,
    options: Placing,
) -> Result<Option<Bound<'py, PyAny>>> {
    let mut arrays = SmallVec::new();
    let Some((first, axes)) = Input::points(library, points, &mut arrays)? else { return Ok(None) };
    let is_alike =
        |weights: &Tensor| (weights.dtype(), weights.shape()) == (axes[0].dtype(), axes[0].shape());
    let weights = first.companion(weights)?.filter(|own| is_alike(own) && own.shape() != [0]);
    let cells = integers::<usize>(shape).filter(|cells| cells.len() == axes.len());
    let Some((weights, cells)) = weights.zip(cells) else { return Ok(None) };
    let (particles, options) = (
        Particles { positions: axes.iter().map(Tensor::term).collect(), radii: None },
        options.build()?,
    );
    first.result(weights.dtype(), &cells, |grid| {
        dynamic::deposit_over(&particles, &weights.term(), grid, &options)
    })
}
