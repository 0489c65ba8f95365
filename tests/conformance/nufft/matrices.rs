//! Spreading and interpolation on matrix units, and on the threads that stand in for them on wgpu.

use gridwave::Device;
use gridwave_support::Result;

use super::problem::Problem;
use crate::check::Precision;
use crate::harness::{Cases, Need, case};

/// Points dense enough for a device to choose products.
#[derive(Clone, Copy, Debug)]
struct Dense {
    modes: &'static [usize],
    digits: i32,
}

const fn dense(modes: &'static [usize], digits: i32) -> Dense {
    Dense { modes, digits }
}

const SINGLE: [Dense; 5] = [
    dense(&[20, 27], 4),
    dense(&[3, 90], 5),
    dense(&[9, 12, 11], 2),
    dense(&[24, 20, 30], 4),
    dense(&[30, 21, 26], 5),
];
const DOUBLE: [Dense; 3] = [dense(&[40, 27], 7), dense(&[40, 27], 13), dense(&[9, 12, 11], 4)];
const WIDEST: [Dense; 2] = [dense(&[24, 20, 30], 9), dense(&[20, 21, 26], 12)];

pub fn cases() -> Vec<Cases> {
    let (single, double) = ([SINGLE[0], SINGLE[3]], [DOUBLE[0]]);
    let anywhere = [
        case!(products_keep_the_tolerance<f32>, SINGLE)
            .sampling_apart(&["f32::modes_20_27_digits_4", "f32::modes_9_12_11_digits_2"], &[]),
        case!(products_keep_the_tolerance<f64>, DOUBLE)
            .sampling_apart(&["f64::modes_40_27_digits_7"], &[]),
        case!(products_serve_batches_and_sets<f32>, single).needing(Need::Time),
        case!(products_serve_batches_and_sets<f64>, double).needing(Need::Time),
        case!(products_serve_deterministic_plans<f32>, [SINGLE[0], SINGLE[1]]).needing(Need::Time),
        case!(products_serve_deterministic_plans<f64>, double).needing(Need::Time),
    ];
    let on_units = [
        case!(products_keep_the_tolerance<f64>, WIDEST),
        case!(products_serve_batches_and_sets<f64>, [WIDEST[0]]),
        case!(products_keep_the_tolerance_for_values_of_any_range, single),
    ];
    let anywhere = anywhere.map(|cases| cases.needing(Need::Matrices));
    anywhere.into_iter().chain(on_units.map(|cases| cases.needing(Need::MatrixUnits))).collect()
}

impl Dense {
    /// It is sure to take products.
    fn problem<T: Precision>(
        self,
        device: &Device,
        change: impl Fn(Problem) -> Problem,
    ) -> Result<Problem> {
        let count = 12 * self.modes.iter().product::<usize>() + 2;
        let problem = change(Problem::uniform(count, self.modes, 10_f64.powi(-self.digits)));
        let method = problem.plan::<T>(device)?.summary()?.method;
        assert!(method.contains("matrix products"), "{problem} takes {method}");
        Ok(problem)
    }
}

fn products_keep_the_tolerance<T: Precision>(device: &Device, dense: Dense) -> Result {
    dense.problem::<T>(device, |same| same)?.check::<T>(device)
}

/// The batch is long enough for its items to share workgroups, and does not fill the last.
fn products_serve_batches_and_sets<T: Precision>(device: &Device, dense: Dense) -> Result {
    let items = if dense.modes.len() < 3 { 1031 } else { 3 };
    let in_sets = |mut problem: Problem| {
        problem.points.sets = vec![2, 1];
        problem.batch(&[2, items])
    };
    dense.problem::<T>(device, in_sets)?.check::<T>(device)
}

fn products_serve_deterministic_plans<T: Precision>(device: &Device, dense: Dense) -> Result {
    dense.problem::<T>(device, Problem::deterministic)?.check::<T>(device)
}

fn products_keep_the_tolerance_for_values_of_any_range(device: &Device, dense: Dense) -> Result {
    let gains = [1.0, 1e-33, 1e28, 7e4, 3e-8];
    let items = if dense.modes.len() < 3 { 500 } else { gains.len() };
    dense
        .problem::<f32>(device, |problem| problem.batch(&[items]))?
        .check_scaled::<f32>(device, &gains)
}
