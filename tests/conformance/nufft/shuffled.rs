//! Millions of points in a random order, which a GPU sorts through buckets, and whose results return through its cache.

use gridwave::{Complex, Device};
use gridwave_support::{Random, Result, Wide};
use ndarray::{Array1, Axis};

use super::coordinates::Width;
use super::plan::Way;
use super::problem::{Problem, usual};
use crate::check::{Precision, assert_close, draw};
use crate::harness::{Cases, Need, case};

/// The distinct points. Exact sums over these give every output.
const SITES: usize = 1500;

pub fn cases() -> Vec<Cases> {
    vec![
        case!(every_shuffled_point_keeps_its_value<f32, f64>, 1..=3)
            .sampling_apart(&["f32::1"], &[]),
        case!(buckets_may_be_even_crowded_or_empty<f32, f64>, 1..=3).needing(Need::Time),
    ]
}

/// The last shelf is not full. In two dimensions, the points are in `f64` for values of both types.
fn every_shuffled_point_keeps_its_value<T: Precision>(
    device: &Device,
    dimensions: usize,
) -> Result {
    let modes = [&[3000][..], &[90, 70], &[14, 12, 16]][dimensions - 1];
    let width = if dimensions == 2 { Width::Double } else { Width::OfValues };
    let (sites, mut random) = (Problem::uniform(SITES, modes, 1e-4).width(width), Random::new(3));
    let count = (25 << 20) / size_of::<Complex<T>>() + 77;
    let picks = Vec::from_iter((0..count).map(|_| random.integer(0..SITES)));
    let pick = |axis: &Vec<f64>| picks.iter().map(|&site| axis[site]).collect();
    let points = sites.points.axes.iter().map(pick).collect();
    let plan = Problem::at(points, modes, 1e-4).width(width).any_plan::<T>(device)?;
    let exact = |way: Way, input| {
        let outputs = Vec::from_iter(0..sites.item(way.reversed()).iter().product());
        sites.exact::<T>(way, &sites.rows(way, input), &outputs).remove_axis(Axis(0))
    };

    let (values, host) = draw::<Complex<T>>(&mut random, &[count], device)?;
    let mut totals = Array1::<Wide>::zeros(SITES);
    picks.iter().zip(&host).for_each(|(&site, value)| totals[site] += value);
    let totals = totals.into_dyn();
    let due = exact(Way::FromPoints, &totals).into_shape_with_order(modes)?;
    assert_close("type 1", &plan.run(sites.signed(Way::FromPoints), &values)?, &due, 1e-4)?;

    let (spectrum, host) = draw::<Complex<T>>(&mut random, modes, device)?;
    let due = exact(Way::ToPoints, &host).select(Axis(0), &picks).into_dyn();
    assert_close("type 2", &plan.run(sites.signed(Way::ToPoints), &spectrum)?, &due, 1e-4)
}

/// Then every ninth point moves to one spot, and the others leave a fifth of each axis.
fn buckets_may_be_even_crowded_or_empty<T: Precision>(
    device: &Device,
    dimensions: usize,
) -> Result {
    let modes = [&[400_000][..], &[700, 500], &[60, 72, 80]][dimensions - 1];
    let mut problem =
        Problem::uniform((25 << 20) / size_of::<Complex<T>>() + 77, modes, usual::<T>());
    problem.check::<T>(device)?;
    for axis in &mut problem.points.axes {
        axis.iter_mut()
            .enumerate()
            .for_each(|(point, x)| *x = if point % 9 == 0 { 1.0 } else { 0.8 * *x });
    }
    problem.check::<T>(device)
}
