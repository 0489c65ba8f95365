//! Scatters and deposits, and their transposes.

use std::sync::Arc;

use gridwave::dynamic::Tensor;
use gridwave::dynamic::scatter::{self, Action, Edges, Particles, Plan};
use gridwave::scatter::{DepositOptions, ScatterOptions};
use pyo3::FromPyObject;

use super::run::{Held, Work, coordinates};

/// The inputs are the values, and without a plan the index.
pub fn indexed(
    action: Action,
    size: usize,
    axis: isize,
    options: ScatterOptions,
    held: Option<Held<Plan>>,
) -> Arc<Work> {
    Arc::new(move |run| {
        let values = &run.inputs[0];
        if let Some(held) = &held {
            let make = |sides: &[Tensor]| Plan::new(&sides[0].term(), size, &options).map(Arc::new);
            return held.plan(run, make)?.run_along(action, values, axis);
        }
        let (index, values) = (&run.inputs[1].term(), &values.term());
        match action {
            Action::Gather => scatter::gather(index, values, &options),
            _ => action.run(index, values, size, &options),
        }
    })
}

/// Gives one of a graph's bins, its source and its weights from the others.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Contraction {
    /// The place of each of the three among the inputs, if it is one.
    places: [Option<usize>; 3],
    /// The numbers of bins and of entries in the source.
    sizes: [usize; 2],
    /// The axes on which the weights have a length of 1, where they are the result.
    summed: Vec<isize>,
}

/// Without a plan, the two indices are the last inputs.
pub fn edges(
    contraction: Contraction,
    axis: isize,
    options: ScatterOptions,
    held: Option<Held<Edges>>,
) -> Arc<Work> {
    let Contraction { places, sizes, summed } = contraction;
    Arc::new(move |run| {
        let make = |sides: &[Tensor], sorts| {
            Edges::new([&sides[0].term(), &sides[1].term()], sizes, &options, sorts).map(Arc::new)
        };
        let edges = match &held {
            Some(held) => held.plan(run, |sides| make(sides, true))?,
            None => make(&run.inputs[run.inputs.len() - 2..], false)?,
        };
        match places.map(|place| place.map(|place| run.inputs[place].term())) {
            [Some(bins), Some(source), _] => {
                edges.turned(axis, false).products(&bins, &source, &summed)
            }
            [Some(bins), None, weights] => {
                edges.turned(axis, true).gather_add(&bins, weights.as_ref())
            }
            [None, source, weights] => edges
                .turned(axis, false)
                .gather_add(&source.expect("the package gives one end"), weights.as_ref()),
        }
    })
}

/// A deposit or its transpose. The inputs are the values, with any batch, and the points.
pub fn window(cells: Vec<usize>, from_points: bool, options: DepositOptions) -> Arc<Work> {
    Arc::new(move |run| {
        let (values, points) = (&run.inputs[0], &run.inputs[1]);
        let positions = coordinates(points)?.iter().map(Tensor::term).collect();
        let (particles, count) = (Particles { positions, radii: None }, &points.shape()[1..]);
        let (from, to) = if from_points { (count, &cells[..]) } else { (&cells[..], count) };
        let (batch, item) =
            values.shape().split_at(values.shape().len().saturating_sub(from.len()));
        let channels = values.reshape(&[&[batch.iter().product()], item].concat())?.term();
        let result = match from_points {
            true => scatter::deposit(&particles, &channels, &cells, &options)?,
            false => scatter::sample(&particles, &channels, &options)?,
        };
        result.reshape(&[batch, to].concat())
    })
}
