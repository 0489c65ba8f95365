//! Every kind of NUFFT.

use std::sync::Arc;

use gridwave::Result;
use gridwave::dynamic::nufft::Plan;
use gridwave::dynamic::{Tensor, Values};
use gridwave::nufft::NufftOptions;
use pyo3::prelude::*;

use super::run::{Held, Work, coordinates};
use crate::nufft::{Planner, direction, sign};

/// A plan's direction, and what lies opposite its points: frequencies if the grid has no axes.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Map {
    grid: Vec<usize>,
    pub is_gridding: bool,
    from_points: bool,
    is_plus: bool,
    takes_reals: bool,
}

/// The inputs are the values, and without a plan the points and any frequencies.
pub fn transform(
    map: Map,
    planner: Planner,
    options: NufftOptions,
    held: Option<Held<Plan>>,
) -> Arc<Work> {
    Arc::new(move |run| {
        let (values, precision, Map { grid, .. }) = (&run.inputs[0], run.precision()?, &map);
        let make = |sides: &[Tensor], options: &NufftOptions| -> Result<Arc<Plan>> {
            let points = coordinates(&sides[0])?;
            Ok(Arc::new(match sides.get(1) {
                Some(other) => {
                    Plan::for_frequencies(precision, &points, &coordinates(other)?, options)?
                }
                None => planner(precision, &points, grid, options)?,
            }))
        };
        let plan = match &held {
            Some(held) => held.plan(run, |sides| make(sides, &options))?,
            None => {
                let items = |array: &Tensor, rank| {
                    array.shape().iter().rev().skip(rank).product::<usize>().max(1)
                };
                let rank = if map.from_points { 1 } else { grid.len().max(1) };
                let batch = items(values, rank).div_ceil(items(&run.inputs[1], 2));
                make(&run.inputs[1..], &options.clone().batch(batch))?
            }
        };
        let complex = values.term().cast(precision.complex());
        let values = if values.dtype().is_complex() || map.takes_reals {
            Values::Tensor(values)
        } else {
            Values::Term(&complex)
        };
        let (direction, sign) = (direction(map.from_points), sign(map.is_plus));
        run.deliver(
            || plan.run(direction, sign, values),
            |output| plan.run_into(direction, sign, values, output),
        )
    })
}
