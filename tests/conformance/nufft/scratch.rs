//! A batch of any size runs in parts, within a bounded scratch memory.

use std::f64::consts::PI;

use gridwave::{Array, Complex, Device, Expr};
use gridwave_workspace::{Random, Result, Wide};
use ndarray::Array1;

use super::plan::Way;
use super::problem::Problem;
use super::type3::within;
use crate::check::{assert_host_close, download, draw, vector};
use crate::harness::{Cases, Need, case};

const FRAMES: usize = 2;

pub fn cases() -> Vec<Cases> {
    let cases = [
        case!(types_1_and_2_run_in_bounded_memory, [&[1 << 16][..], &[256, 256], &[40, 40, 40]]),
        case!(deterministic_transforms_run_in_bounded_memory),
        case!(a_staged_type_3_runs_in_bounded_memory),
        case!(a_direct_type_3_runs_in_bounded_memory),
    ];
    cases
        .map(|cases| {
            cases.needing(Need::Speed).needing(Need::OwnDevice).needing(Need::Gibibytes(2))
        })
        .into()
}

/// Runs `coils` multiples of an input on each of two sets of points. The problems are small, so
/// their limit is the least one, 1 GiB. Yet a grid for every item would pass it.
fn check(device: &Device, mut problem: Problem, ways: &[Way], coils: usize) -> Result {
    (problem.points.sets, problem.batch) = (vec![FRAMES, 1], vec![FRAMES, 1]);
    let (plan, mut random) = (problem.any_plan::<f32>(device)?, Random::new(1));
    let gains = Vec::from_iter((0..coils).map(|coil| 1.0 + coil as f32 / 64.0));
    for &way in ways {
        let (input, host) = draw::<Complex<f32>>(&mut random, &problem.input_shape(way), device)?;
        let shape = [vec![coils], vec![1; input.shape().len() - 2]].concat();
        let input = input * vector(&gains, device)?.reshape(&shape)?;
        // Only the real parts, to halve the output.
        let operator = plan.operator(problem.signed(way), &[FRAMES, coils])?;
        let output: Array<f32> = operator.store(|z: Expr<Complex<f32>>, _| z.re())?.run(input)?;
        let scratch = device.memory_usage().peak.saturating_sub(4 * output.len());
        assert!(scratch <= 1 << 30, "{problem}: {way:?} takes {scratch} bytes of scratch");

        let chosen = problem.sample(way, &mut random);
        let exact = problem.exact::<f32>(way, &problem.rows(way, &host), &chosen);
        let (mut actual, mut due) = (Vec::new(), Vec::new());
        for coil in (0..coils).step_by(coils / 40).chain([coils - 1]) {
            actual.extend(problem.picked(way, &download(&output.slice(1, coil..=coil)?)?, &chosen));
            due.extend(exact.iter().map(|z| Wide::from(z.re * f64::from(gains[coil]))));
        }
        let [actual, due] = [actual, due].map(|all| Array1::from(all).into_dyn());
        assert_host_close(&format!("{problem}: {way:?}"), &actual, &due, problem.tolerance);
        drop(output);
        device.clear_caches();
    }
    Ok(())
}

fn types_1_and_2_run_in_bounded_memory(device: &Device, modes: &[usize]) -> Result {
    check(device, Problem::uniform(FRAMES * 3000, modes, 1e-3), &Way::BOTH, 900)
}

fn deterministic_transforms_run_in_bounded_memory(device: &Device) -> Result {
    let problem = Problem::uniform(FRAMES * 3000, &[1 << 16], 1e-3).deterministic();
    check(device, problem, &[Way::FromPoints], 900)
}

fn a_staged_type_3_runs_in_bounded_memory(device: &Device) -> Result {
    let problem = Problem::staged::<f32>(device, |count| {
        let mut problem = within(FRAMES * count, &[[(1.0, PI), (50.0, 100.0)]; 2], 1e-3);
        problem.points.sets = vec![FRAMES, 1];
        problem
    })?;
    check(device, problem, &Way::BOTH, 700)
}

/// The values are an expression, which is evaluated for a part of the batch at a time.
fn a_direct_type_3_runs_in_bounded_memory(device: &Device) -> Result {
    let mut problem = within(FRAMES * 100_000, &[[(0.0, 1e4); 2]], 1e-3);
    problem.frequencies().axes[0].truncate(2);
    check(device, problem, &[Way::FromPoints], 700)
}
