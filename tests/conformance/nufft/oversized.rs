//! Grids and points that are more than a binding of 1 MiB.

use std::iter::repeat_n;

use gridwave::Device;
use gridwave::nufft::ModeOrder;
use gridwave_support::{Random, Result};

use super::problem::{Problem, Target, usual};
use crate::check::{Precision, assert_invalid};
use crate::harness::{Cases, Need, case};

const MODES: [&[usize]; 3] = [&[150_001], &[400, 421], &[50, 60, 53]];

pub fn cases() -> Vec<Cases> {
    let cases = [
        case!(a_grid_is_taken_in_sections<f32, f64>, 1..=3).sampling_apart(&["f32::2"], &[]),
        case!(sections_take_crowds_and_fixed_point, 1..=3).needing(Need::Time),
        case!(gridding_and_type_3_take_sections).needing(Need::Time),
        case!(points_are_taken_in_parts<f32, f64>, 1..=3).sampling_apart(&[], &["f32::1"]),
        case!(a_bad_point_is_named_by_its_place_among_all).needing(Need::Speed),
    ];
    cases.map(|cases| cases.needing(Need::NarrowBindings)).into()
}

fn a_grid_is_taken_in_sections<T: Precision>(device: &Device, dimensions: usize) -> Result {
    let problem = Problem::uniform(2000, MODES[dimensions - 1], usual::<T>()).batch(&[2]);
    Problem { order: ModeOrder::Fft, ..problem }.check::<T>(device)
}

fn sections_take_crowds_and_fixed_point(device: &Device, dimensions: usize) -> Result {
    let mut problem = Problem::uniform(50_000, MODES[dimensions - 1], usual::<f32>());
    problem.points.axes.iter_mut().for_each(|axis| axis.extend(repeat_n(0.01, 100_000)));
    problem.check::<f32>(device)?;
    problem.deterministic().check::<f32>(device)
}

fn gridding_and_type_3_take_sections(device: &Device) -> Result {
    let mut random = Random::new(1);
    Problem::new(random.points(2, 3000), Target::Cells(vec![500, 480]), 1e-4)
        .check::<f32>(device)?;
    let mut side = |count, reach: f64| vec![random.uniform(count, -reach..reach); 2];
    let (points, frequencies) = (side(100_000, 3.0), side(100_000, 100.0));
    Problem::between(points, frequencies, 1e-3).check::<f32>(device)
}

/// There are two sets, each with an odd number of points.
fn many_points(dimensions: usize, tolerance: f64) -> Problem {
    let mut problem = Problem::uniform(
        2 * 140_001,
        [&[900][..], &[20, 27], &[9, 12, 11]][dimensions - 1],
        tolerance,
    );
    problem.points.sets = vec![2];
    problem
}

fn points_are_taken_in_parts<T: Precision>(device: &Device, dimensions: usize) -> Result {
    many_points(dimensions, usual::<T>()).check::<T>(device)
}

fn a_bad_point_is_named_by_its_place_among_all(device: &Device) -> Result {
    let mut problem = many_points(2, 1e-4);
    problem.points.axes[1][140_001 + 139_000] = f64::NAN;
    assert_invalid(problem.outcome::<f32>(device)?.map(drop), &["point 139000 of set [1]"]);
    Ok(())
}
