//! Rows in bins of every length, with a plan and without.

use gridwave::scatter::{Combine, OutOfRange, ScatterOptions, ScatterPlan, scatter_into};
use gridwave::{Complex, Device};
use gridwave_support::{Random, Result};
use ndarray::ArrayD;

use super::assert_repeats;
use super::binning::{Binning, COMBINES};
use super::value::Value;
use crate::check::{assert_invalid, vector};
use crate::harness::{BASELINE, Cases, FULL, Need, case};

use Combine::{Add, Assign, Max, Mean, Min};

/// The rows of some bins: on both sides of each length at which a GPU changes its method.
const LENGTHS: [usize; 14] = [0, 1, 16, 17, 0, 0, 128, 129, 3, 2048, 2049, 2, 5000, 1];

pub fn cases() -> Vec<Cases> {
    let widths = [1, 2, 3, 4, 6, 13, 27, 36, 260];
    vec![
        case!(rows_of_any_width_are_reduced, widths).sampling_apart(&["36"], &["1"]),
        case!(the_order_and_the_gaps_do_not_matter, [(true, 1), (true, 5000), (false, 300_000)])
            .sampling_apart(&[], &["false_300000"]),
        case!(rows_may_lie_across_other_axes, [0, 1, 2]).needing(Need::Speed),
        case!(rows_may_have_any_type<i32, u32, i64, f64>).needing(Need::Speed),
        case!(rows_may_be_complex).needing(Need::Speed),
        case!(a_few_values_meet_many_bins_by_any_method, [false, true])
            .sampling_apart(&[], &["true"]),
        case!(millions_of_rows_may_share_a_bin, [1, 4]).needing(Need::Time),
        case!(millions_of_values_of_any_size_may_meet_their_bins, [false, true])
            .sampling_apart(&["false"], &[]),
        case!(millions_of_values_may_be_combined_in_any_way<f32, f64, i32, i64>)
            .needing(Need::Time),
        case!(many_narrow_rows_may_spread_over_their_bins, [2, 3, 12]).sampling_apart(&["3"], &[]),
        case!(many_narrow_rows_may_hide_a_crowd_or_a_stray).needing(Need::Speed),
        case!(offsets_stand_for_a_sorted_index, [1, 300]).sampling_apart(&[], &["1"]),
        case!(offsets_that_are_out_of_order_are_refused).needing(BASELINE),
        case!(a_plan_gives_the_same_bits_unasked).needing(FULL),
    ]
}

/// Every `gap`-th bin has one of the [`LENGTHS`], and some rows have no bin.
fn binning(
    device: &Device,
    others: &[usize],
    axis: usize,
    is_sorted: bool,
    gap: usize,
) -> Result<Binning> {
    let bins = LENGTHS.iter().zip((0..).step_by(gap)).flat_map(|(&length, bin)| vec![bin; length]);
    let (mut index, mut random) = (Vec::from_iter(bins.chain([-1; 20])), Random::new(4));
    for last in (1..index.len()).rev().filter(|_| !is_sorted) {
        index.swap(last, random.integer(0..last + 1));
    }
    let mut shape = others.to_vec();
    shape.insert(axis, index.len());
    let index = ArrayD::from_shape_vec(vec![index.len()], index)?;
    Binning::new(device, &index, &shape, axis, LENGTHS.len() * gap, OutOfRange::Drop)
}

fn check<T: Value>(binning: &Binning, combines: &[Combine]) -> Result {
    let plan = binning.plan()?;
    for &combine in combines {
        binning.check_both::<T>(combine)?;
        binning.check_plan_in::<T>(&plan, combine)?;
    }
    Ok(())
}

fn rows_of_any_width_are_reduced(device: &Device, width: usize) -> Result {
    check::<f32>(&binning(device, &[width], 0, false, 100)?, &[Add, Max, Mean])
}

fn the_order_and_the_gaps_do_not_matter(
    device: &Device,
    (is_sorted, gap): (bool, usize),
) -> Result {
    let combines = if gap > 5000 { &[Add][..] } else { &COMBINES };
    check::<f32>(&binning(device, &[], 0, is_sorted, gap)?, combines)
}

fn rows_may_lie_across_other_axes(device: &Device, axis: usize) -> Result {
    check::<f32>(&binning(device, &[5, 8], axis, false, 150)?, &COMBINES)
}

fn rows_may_have_any_type<T: Value>(device: &Device) -> Result {
    [1, 12]
        .into_iter()
        .try_for_each(|width| check::<T>(&binning(device, &[width], 0, false, 200)?, &COMBINES))
}

fn rows_may_be_complex(device: &Device) -> Result {
    check::<Complex<f32>>(&binning(device, &[3], 0, false, 2)?, &[Add, Mean, Assign])
}

/// Each line has an index of its own, or the sum must be deterministic, so no method for rows serves.
fn a_few_values_meet_many_bins_by_any_method(device: &Device, deterministic: bool) -> Result {
    let (mut random, size) = (Random::new(5), 200_000);
    let mut index = ArrayD::from_shape_simple_fn(vec![2, 900], || {
        100 * random.integer(0..size / 100 + 9) as i32
    });
    index.iter_mut().step_by(3).for_each(|entry| *entry = 77);
    let binning = Binning::new(device, &index, &[2, 900], 1, size, OutOfRange::Drop)?
        .deterministic(deterministic);
    let combines = if deterministic { &[Add, Assign][..] } else { &[Add, Min, Mean, Assign] };
    combines.iter().try_for_each(|&combine| binning.check_both::<f32>(combine))
}

/// A plan then takes three launches, and without one each tile rounds the sum once.
fn millions_of_rows_may_share_a_bin(device: &Device, width: usize) -> Result {
    let count = 3_000_000;
    let index =
        ArrayD::from_shape_fn(vec![count], |at| if at[0] % 7 == 0 { at[0] as i32 } else { 5 });
    let binning = Binning::new(device, &index, &[count, width], 0, count, OutOfRange::Error)?;
    let mut values = vec![5.9e-8_f32; count * width];
    values[width] = 1.0;
    binning.check(Add, &values)?;
    let sums = binning.plan()?.scatter(Add, binning.upload(&values)?)?;
    binning.verify("a plan", Add, &values, None, &sums)
}

/// A GPU looks at their order, and adds those in none in a fixed point that the largest decides.
fn millions_of_values_of_any_size_may_meet_their_bins(device: &Device, is_sorted: bool) -> Result {
    let (mut random, count, size) = (Random::new(6), (1 << 23) + 77, 30_011);
    let mut index = Vec::from_iter((0..count).map(|_| random.integer(0..size) as i32));
    if is_sorted {
        index.sort_unstable();
    }
    let scales = [1.0, -0.3, 1e-3, 0.0, -1e-20, 1e-42];
    let mut value =
        |&bin: &i32| (random.integer(0..1000) as f32 - 300.0) * scales[bin as usize % 6];
    let mut values = Vec::from_iter(index.iter().map(&mut value));
    (values[5], values[count / 2], values[count - 1]) = (f32::INFINITY, f32::NAN, 5000.0);
    Binning::line(device, &index, size)?.check(Add, &values)
}

fn millions_of_values_may_be_combined_in_any_way<T: Value>(device: &Device) -> Result {
    let (mut random, count, size) = (Random::new(7), (1 << 21) + 5, 100_003);
    let mut entry =
        |at: usize| if at.is_multiple_of(3) { 17 } else { random.integer(0..size + 99) as i32 };
    let index = Vec::from_iter((0..count).map(&mut entry));
    let binning = Binning::with_policy(device, &index, size, OutOfRange::Drop)?;
    check::<T>(&binning, &COMBINES)?;
    binning.deterministic(true).check_both::<T>(Add)
}

fn spread_index() -> ArrayD<i32> {
    let mut random = Random::new(8);
    ArrayD::from_shape_simple_fn(vec![(1 << 19) + 9], || random.integer(0..200_000) as i32)
}

fn many_narrow_rows_may_spread_over_their_bins(device: &Device, width: usize) -> Result {
    let index = spread_index();
    let binning =
        Binning::new(device, &index, &[index.len(), width], 0, 200_000, OutOfRange::Error)?;
    [Add, Mean, Min].into_iter().try_for_each(|combine| binning.check_both::<f32>(combine))?;
    if width == 2 { binning.check_both::<i32>(Add) } else { Ok(()) }
}

fn many_narrow_rows_may_hide_a_crowd_or_a_stray(device: &Device) -> Result {
    let mut index = spread_index();
    let shape = [index.len(), 4];
    index.iter_mut().step_by(64).for_each(|entry| *entry = 5);
    let mut values = vec![5.9e-8_f32; 4 * index.len()];
    values[0] = 1.0;
    let binning = Binning::new(device, &index, &shape, 0, 200_000, OutOfRange::Error)?;
    binning.check(Add, &values)?;

    let mut index = spread_index();
    index[[77_777]] = 200_000;
    let (index, mut bins) =
        (vector(&Vec::from_iter(index), device)?, binning.upload_bins(&vec![2.0_f32; 800_000])?);
    assert_invalid(
        scatter_into(Add, &index, binning.upload(&values)?, &mut bins, &binning.options),
        &["77777"],
    );
    assert!(bins.to_vec()?.iter().all(|&own| own == 2.0));
    Ok(())
}

fn offsets_stand_for_a_sorted_index(device: &Device, gap: usize) -> Result {
    let lengths = LENGTHS.iter().flat_map(|&length| [length].into_iter().chain(vec![0; gap - 1]));
    let (mut offsets, mut index) = (vec![0], Vec::new());
    for (bin, length) in lengths.enumerate() {
        index.extend(vec![bin as i32; length]);
        offsets.push(index.len() as i32);
    }
    let binning = Binning::line(device, &index, offsets.len() - 1)?;
    let plan = ScatterPlan::from_offsets(vector(&offsets, device)?, &binning.options)?;
    assert_eq!(plan.size(), binning.size);
    binning.check_plan(&plan, Add)
}

fn offsets_that_are_out_of_order_are_refused(device: &Device) -> Result {
    let plan = |offsets: &[i32]| -> Result<_> {
        Ok(ScatterPlan::from_offsets(vector(offsets, device)?, &ScatterOptions::new()))
    };
    assert_invalid(plan(&[1, 2])?, &["start at 1"]);
    assert_invalid(plan(&[0, 5, 4])?, &["from 5 to 4", "position 2"]);
    assert_invalid(plan(&[])?, &["[0]"]);
    assert_eq!(plan(&[0, 0, 0])??.scatter(Add, vector::<f32>(&[], device)?)?.to_vec()?, [0.0; 2]);
    assert_eq!(plan(&[0])??.size(), 0);
    Ok(())
}

fn a_plan_gives_the_same_bits_unasked(device: &Device) -> Result {
    let binning = binning(device, &[36], 0, false, 100)?;
    let values = binning.upload(&binning.values::<f32>())?;
    let run = || Ok(binning.plan()?.scatter(Add, &values)?);
    assert_repeats(&run()?, run)
}
