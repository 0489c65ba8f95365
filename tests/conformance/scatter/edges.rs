//! A gather fused with its scatter gives the sums of the two apart.

use gridwave::scatter::{OutOfRange, ScatterOptions, ScatterPlan, gather_add};
use gridwave::{Array, Device};
use gridwave_support::Result;
use ndarray::{Array2, ArrayD, Axis};

use super::binning::entries;
use crate::check::{assert_equal, assert_invalid, vector};
use crate::harness::{BASELINE, Cases, Need, case};

const EDGES: usize = 6000;
const BINS: usize = 70;
const ENTRIES: usize = 90;

pub fn cases() -> Vec<Cases> {
    vec![
        case!(messages_are_weighted_and_summed, [(1, 0), (5, 0), (36, 0), (130, 0), (7, 1)])
            .sampling_apart(&["36_0"], &["5_0"]),
        case!(a_source_may_have_any_strides).needing(Need::Speed),
        case!(a_dropped_pick_sends_nothing).needing(Need::Speed),
        case!(edges_that_do_not_fit_are_refused).needing(BASELINE),
    ]
}

/// Half of the edges lead to one bin. All values are small whole numbers, so every sum is exact.
fn edges() -> [Vec<i32>; 2] {
    let mut index = entries(EDGES, BINS);
    index.iter_mut().step_by(2).for_each(|bin| *bin = 3);
    [index, entries(EDGES + 1, ENTRIES).split_off(1)]
}

fn source(width: usize) -> Array2<f32> {
    Array2::from_shape_fn((ENTRIES, width), |(row, column)| {
        ((row * 7 + column * 3) % 23) as f32 - 9.0
    })
}

fn sums(source: &Array2<f32>, weight: impl Fn(usize) -> f32) -> Array2<f32> {
    let ([index, picks], mut sums) = (edges(), Array2::zeros((BINS, source.ncols())));
    for (edge, (bin, pick)) in index.into_iter().zip(picks).enumerate() {
        sums.row_mut(bin as usize).scaled_add(weight(edge), &source.row(pick as usize));
    }
    sums
}

fn messages_are_weighted_and_summed(device: &Device, (width, axis): (usize, usize)) -> Result {
    let turned = |rows: Array2<f32>| -> ArrayD<f32> {
        if axis == 0 { rows } else { rows.reversed_axes() }.into_dyn()
    };
    let (weight, [index, picks]) = (|edge: usize| (edge % 5) as f32 - 1.0, edges());
    let (index, picks, weights) = (
        vector(&index, device)?,
        vector(&picks, device)?,
        vector(&Vec::from_iter((0..EDGES).map(weight)), device)?,
    );
    let (array, options) = (
        Array::from_ndarray(&turned(source(width)), device)?,
        ScatterOptions::new().axis(axis as isize),
    );
    let exact = turned(sums(&source(width), weight));
    assert_equal(
        "no plan",
        &gather_add(&index, &picks, &array, &weights, BINS, &options)?,
        &exact,
    )?;
    let (to, from) =
        (ScatterPlan::new(&index, BINS, &options)?, ScatterPlan::new(&picks, ENTRIES, &options)?);
    assert_equal("plans", &to.gather_add(&from, &array, &weights)?, &exact)
}

fn a_source_may_have_any_strides(device: &Device) -> Result {
    let ([index, picks], mut rows) = (edges(), source(9));
    let array = Array::from_ndarray(&rows.t(), device)?.permute(&[1, 0])?.flip(0)?.slice(1, 2..)?;
    rows.invert_axis(Axis(0));
    let exact = sums(&rows.slice_move(ndarray::s![.., 2..]), |_| 2.0).into_dyn();
    let (index, picks, options) =
        (vector(&index, device)?, vector(&picks, device)?, ScatterOptions::new().axis(0));
    assert_equal("a view", &gather_add(&index, &picks, &array, 2.0, BINS, &options)?, &exact)?;
    assert_equal(
        "an expression",
        &gather_add(&index, &picks, &array * 2.0, 1.0, BINS, &options)?,
        &exact,
    )
}

fn a_dropped_pick_sends_nothing(device: &Device) -> Result {
    let (index, picks) = (vector(&[0, 0, 1, 9], device)?, vector(&[1, 2, -1, 0], device)?);
    let (source, weights) =
        (vector(&[f32::NAN, 6.0], device)?, vector(&[1.0, f32::NAN, 2.0, 1.0], device)?);
    let sums = |policy| {
        gather_add(
            &index,
            &picks,
            &source,
            &weights,
            2,
            &ScatterOptions::new().out_of_range(policy),
        )
    };
    assert_eq!(sums(OutOfRange::Drop)?.to_vec()?, [6.0, 0.0]);
    assert!(sums(OutOfRange::Wrap)?.to_vec()?.iter().all(|sum| sum.is_nan()));
    Ok(())
}

fn edges_that_do_not_fit_are_refused(device: &Device) -> Result {
    let (source, options) = (vector(&[5.0_f32, 6.0], device)?, ScatterOptions::new());
    let sums = |index: &[i32], picks: &[i32]| -> Result<_> {
        Ok(gather_add(vector(index, device)?, vector(picks, device)?, &source, 1.0, 3, &options))
    };
    assert_invalid(sums(&[0, 3], &[0, 1])?, &["index 3 at position 1", "3 bins"]);
    assert_invalid(sums(&[0, 1], &[2, 1])?, &["index 2 at position 0", "2 bins"]);
    assert_invalid(sums(&[0, 1], &[1])?, &["[2]", "[1]"]);
    assert_eq!(sums(&[], &[])??.to_vec()?, [0.0; 3]);
    let plan = ScatterPlan::new(vector(&[0, 1], device)?, 3, &options)?;
    assert_invalid(plan.gather_add(&plan, &source, 1.0), &["2 entries", "for 3"]);
    Ok(())
}
