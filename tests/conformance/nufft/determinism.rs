//! The deterministic option: the same bits, at no cost in accuracy or range.

use gridwave::{Array, Complex, Device};
use gridwave_support::measure::norm;
use gridwave_support::{Random, Result, Wide};
use ndarray::{ArrayD, Axis};

use super::plan::Way;
use super::problem::Problem;
use super::subject::Subject::{self, Dense, Gridding, Sparse, Staged};
use crate::check::{Precision, assert_equal, assert_host_close, download, draw, upload};
use crate::harness::{Cases, Need, case, slow_and_sampled};

pub fn cases() -> Vec<Cases> {
    let crowded = [Dense(1), Dense(2), Dense(3), Staged(1), Gridding(2)];
    let slow = [
        case!(clustered_points_give_the_same_bits<f32, f64>, crowded).needing(Need::Time),
        case!(large_grids_give_the_same_bits, [&[100_000][..], &[320, 320], &[40, 33, 36]]),
        case!(sets_give_the_same_bits, [Dense(2), Sparse, Staged(1), Gridding(2)]),
        case!(gradients_give_the_same_bits, [Dense(2), Staged(1)]),
        case!(one_value_may_dwarf_all_the_others, [6, 8, 9, 10, 11, 13])
            .needing(Need::F64)
            .needing(Need::Time),
        case!(the_floor_is_reached<f32, f64>, Subject::ALL),
    ];
    let sampled = [
        case!(uniform_points_give_the_same_bits<f32, f64>, Subject::ALL)
            .sampling_apart(&[], &["f32::dense_1"]),
        case!(each_item_keeps_the_tolerance_at_any_scale<f32, f64>, Subject::ALL)
            .sampling_apart(&[], &["f32::dense_1"]),
        case!(a_value_that_is_not_finite_spoils_only_its_own_item, Subject::ALL)
            .sampling_apart(&[], &["dense_1"]),
    ];
    slow_and_sampled(slow, sampled)
}

fn bits(values: ArrayD<Wide>) -> Vec<[u64; 2]> {
    values.iter().map(|z| [z.re, z.im].map(f64::to_bits)).collect()
}

/// Checks that `run` gives the same bits three times from one plan, and then from two new ones.
fn assert_repeatable<P>(
    what: &str,
    plan: impl Fn() -> Result<P>,
    run: impl Fn(&P) -> Result<ArrayD<Wide>>,
) -> Result {
    let first = plan()?;
    let expected = bits(run(&first)?);
    for (round, plan) in [&first, &first, &plan()?, &plan()?].into_iter().enumerate() {
        let differing = bits(run(plan)?).iter().zip(&expected).filter(|(a, b)| a != b).count();
        assert_eq!(differing, 0, "{what}: values of {} differ in round {round}", expected.len());
    }
    Ok(())
}

fn check<T: Precision>(device: &Device, problem: Problem) -> Result {
    let problem = problem.deterministic();
    for way in Way::BOTH {
        let (input, _) =
            draw::<Complex<T>>(&mut Random::new(1), &problem.input_shape(way), device)?;
        assert_repeatable(
            &format!("{problem}: {way:?}"),
            || problem.any_plan::<T>(device),
            |plan| download(&plan.run(problem.signed(way), &input)?),
        )?;
    }
    problem.check::<T>(device)
}

fn uniform_points_give_the_same_bits<T: Precision>(device: &Device, subject: Subject) -> Result {
    check::<T>(device, subject.problem::<T>(device)?.batch(&[3]))
}

fn clustered_points_give_the_same_bits<T: Precision>(device: &Device, subject: Subject) -> Result {
    let (mut problem, mut random) = (subject.problem::<T>(device)?, Random::new(6));
    problem
        .points
        .axes
        .iter_mut()
        .for_each(|axis| axis.extend(random.uniform(100_000, 0.1..0.101)));
    check::<T>(device, problem)
}

/// Enough work for every thread, with a crowded centre and a sparse rim.
fn large_grids_give_the_same_bits(device: &Device, modes: &[usize]) -> Result {
    let points = Random::new(3).radial_points(modes.len(), 40, 300);
    check::<f32>(device, Problem::at(points, modes, 1e-5).batch(&[9]))
}

fn sets_give_the_same_bits(device: &Device, subject: Subject) -> Result {
    check::<f32>(device, subject.with_sets::<f32>(device, [&[3, 1]; 2], 1e-5)?.batch(&[3, 2]))
}

fn gradients_give_the_same_bits(device: &Device, subject: Subject) -> Result {
    let problem = subject.problem::<f32>(device)?.batch(&[40]).deterministic();
    let array = |way| draw::<Complex<f32>>(&mut Random::new(1), &problem.input_shape(way), device);
    let (values, cotangent) = (array(Way::FromPoints)?.0, array(Way::ToPoints)?.0);
    assert_repeatable(
        &problem.to_string(),
        || problem.any_plan::<f32>(device),
        |plan| download(&plan.gradients(problem.signed(Way::FromPoints), &values, &cotangent)?[0]),
    )
}

fn the_floor_is_reached<T: Precision>(device: &Device, subject: Subject) -> Result {
    let problem = subject.with_sets::<T>(device, [&[], &[]], T::NUFFT_FLOOR)?;
    problem.deterministic().check::<T>(device)
}

/// The others are equal, and lie on either side of the last bit of a sum in one word.
fn one_value_may_dwarf_all_the_others(device: &Device, digits: i32) -> Result {
    let problem = Problem::uniform(100_000, &[20, 18, 22], 10_f64.powi(-digits)).deterministic();
    let (plan, way) = (problem.any_plan::<f64>(device)?, Way::FromPoints);
    let mut chosen = problem.sample(way, &mut Random::new(1));
    chosen.push((10 * 18 + 9) * 22 + 11);
    for small in [1e-13, 1e-15, 1e-17] {
        let mut values = ArrayD::from_elem(problem.input_shape(way), Wide::new(small, -small));
        values[[500]] = 1.0.into();
        let modes =
            download(&plan.run(problem.signed(way), upload::<Complex<f64>>(&values, device)?)?)?;
        let exact = problem.exact::<f64>(way, &problem.rows(way, &values), &chosen).into_dyn();
        let found = problem.picked(way, &modes, &chosen).into_dyn();
        assert_host_close(&format!("beside {small:e}"), &found, &exact, problem.promise::<f64>());
    }
    Ok(())
}

/// A sum in fixed point needs a scale, which must be each item's own.
fn each_item_keeps_the_tolerance_at_any_scale<T: Precision>(
    device: &Device,
    subject: Subject,
) -> Result {
    let problem = subject.problem::<T>(device)?.batch(&[3]).deterministic();
    let extreme = if T::ULP == f64::ULP { 1e140 } else { 1e25 };
    for gains in [[1e-25; 3], [1e25; 3], [extreme, 1.0 / extreme, 0.0]] {
        problem.check_scaled::<T>(device, &gains)?;
    }
    let plan = problem.any_plan::<T>(device)?;
    Way::BOTH.into_iter().try_for_each(|way| {
        let output =
            plan.run(problem.signed(way), Array::zeros(&problem.input_shape(way), device)?)?;
        assert_equal("zeros", &output, &ArrayD::zeros(problem.output_shape(way)))
    })
}

fn a_value_that_is_not_finite_spoils_only_its_own_item(
    device: &Device,
    subject: Subject,
) -> Result {
    let problem = subject.problem::<f32>(device)?.batch(&[3]).deterministic();
    let plan = problem.any_plan::<f32>(device)?;
    for way in Way::BOTH {
        let mut host = Random::new(1).array::<Wide>(&problem.input_shape(way));
        let mut run_with = |value: f64| {
            let middle = host.len() / 2;
            host.as_slice_mut().ok_or("not in C order")?[middle] = value.into();
            let input = upload::<Complex<f32>>(&host, device)?;
            download(&plan.run(problem.signed(way), input)?)
        };
        let clean = run_with(0.0)?;
        for bad in [f64::NAN, f64::INFINITY] {
            let (what, spoilt) = (format!("{way:?} with {bad}"), run_with(bad)?);
            let [others, clean_others] = [&spoilt, &clean].map(|all| all.select(Axis(0), &[0, 2]));
            assert_host_close(&what, &others, &clean_others, problem.tolerance);

            let [own, clean] = [&spoilt, &clean].map(|all| all.index_axis(Axis(0), 1));
            let is_marked = |z: &Wide| if bad.is_nan() { z.is_nan() } else { !z.is_finite() };
            let rest: Vec<_> = own.iter().zip(&clean).filter(|(z, _)| !is_marked(z)).collect();
            // Only gridding has outputs that do not depend on the bad value.
            let most = if matches!(subject, Gridding(_)) { own.len() - 1 } else { 0 };
            assert!(rest.len() <= most, "{what}: {} of {} do not show it", rest.len(), own.len());
            let error = norm(&Vec::from_iter(rest.iter().map(|&(z, clean)| z - clean)));
            assert!(error <= problem.tolerance * norm(&clean), "{what}: the rest is {error:e} off");
        }
    }
    Ok(())
}
