//! A plan gives what the same calls give without one.

use gridwave::scatter::{Combine, OutOfRange, ScatterOptions, ScatterPlan};
use gridwave::{Array, Device, Integer};
use gridwave_support::Result;
use ndarray::ArrayD;

use super::assert_repeats;
use super::binning::{Binning, COMBINES, entries};
use super::value::Value;
use crate::check::{assert_equal, assert_invalid, vector};
use crate::harness::{BASELINE, Cases, Need, case};

use Combine::Add;

pub fn cases() -> Vec<Cases> {
    vec![
        case!(a_plan_serves_every_combine).needing(Need::Speed),
        case!(a_plan_applies_its_policy, [OutOfRange::Drop, OutOfRange::Wrap]).needing(Need::Speed),
        case!(a_plan_narrows_a_long_index).needing(Need::Speed).needing(Need::I64),
        case!(a_plan_follows_its_axis, [&[37][..], &[6, 37, 70]]).needing(Need::Speed),
        case!(a_plan_owns_its_index).needing(BASELINE),
        case!(a_deterministic_plan_gives_the_same_bits).needing(Need::Speed),
        case!(a_plan_may_be_empty),
        case!(sizes_that_do_not_fit_a_plan_are_refused).needing(BASELINE),
    ]
}

impl<I: Integer + Into<i64>> Binning<I> {
    pub fn plan(&self) -> Result<ScatterPlan> {
        Ok(ScatterPlan::new(&self.index, self.size, &self.options)?)
    }

    /// Checks a plan's scatter into new bins and into a destination, and its gather.
    pub fn check_plan(&self, plan: &ScatterPlan, combine: Combine) -> Result {
        self.check_plan_in::<f32>(plan, combine)
    }

    pub fn check_plan_in<T: Value>(&self, plan: &ScatterPlan, combine: Combine) -> Result {
        let (values, old) = (self.values::<T>(), self.contents::<T>());
        let (array, mut bins) = (self.upload(&values)?, self.upload_bins(&old)?);
        assert_equal("a plan's gather", &plan.gather(&bins)?, &self.gathered(&old)?)?;
        self.verify("a plan", combine, &values, None, &plan.scatter(combine, &array)?)?;
        plan.scatter_into(combine, &array, &mut bins)?;
        self.verify("a plan's destination", combine, &values, Some(&old), &bins)
    }
}

fn a_plan_serves_every_combine(device: &Device) -> Result {
    let binning = Binning::line(device, &entries(3000, 1500), 1503)?;
    let plan = binning.plan()?;
    assert_eq!((plan.size(), plan.device()), (1503, device));
    COMBINES.into_iter().try_for_each(|combine| binning.check_plan(&plan, combine))?;
    binning.verify("a plan's counts", Add, &[1; 3000], None, &plan.bincount()?)
}

fn a_plan_applies_its_policy(device: &Device, policy: OutOfRange) -> Result {
    let binning =
        Binning::with_policy(device, &[3, -1, 37, 0, i32::MIN, 36, i32::MAX, 3], 37, policy)?;
    binning.check_plan(&binning.plan()?, Add)
}

fn a_plan_narrows_a_long_index(device: &Device) -> Result {
    let index = [3, -1, (1 << 32) + 1, 0, i64::MIN, 36, i64::MAX, 3];
    for policy in [OutOfRange::Drop, OutOfRange::Wrap] {
        let binning = Binning::with_policy(device, &index, 37, policy)?;
        binning.check_plan(&binning.plan()?, Add)?;
    }
    let outcome = ScatterPlan::new(vector(&index[2..], device)?, 37, &ScatterOptions::new());
    assert_invalid(outcome, &["index 4294967297 at position 0 "]);
    Ok(())
}

fn a_plan_follows_its_axis(device: &Device, own: &[usize]) -> Result {
    let index = ArrayD::from_shape_vec(own, entries(own.iter().product(), 11))?;
    let binning = Binning::new(device, &index, &[6, 37, 70], 1, 11, OutOfRange::Error)?;
    binning.check_plan(&binning.plan()?, Add)
}

fn a_plan_owns_its_index(device: &Device) -> Result {
    let mut binning = Binning::line(device, &entries(3000, 1500), 1503)?;
    let plan = binning.plan()?;
    assert_eq!(binning.index.to_vec()?, entries(3000, 1500), "planning changed the index");
    binning.index.assign(-7)?;
    binning.check_plan(&plan, Add)?;
    binning.index = vector(&[], device)?;
    binning.check_plan(&plan.clone(), Add)
}

fn a_deterministic_plan_gives_the_same_bits(device: &Device) -> Result {
    let binning = Binning::line(device, &entries(1 << 20, 5000), 5000)?.deterministic(true);
    let (plan, values) = (binning.plan()?, binning.upload(&binning.values::<f32>())?);
    assert_repeats(&plan.scatter(Add, &values)?, || Ok(binning.plan()?.scatter(Add, &values)?))?;
    binning.check_plan(&plan, Add)
}

fn a_plan_may_be_empty(device: &Device) -> Result {
    for size in [0, 4] {
        let binning = Binning::line(device, &[], size)?;
        binning.check_plan(&binning.plan()?, Add)?;
    }
    Ok(())
}

fn sizes_that_do_not_fit_a_plan_are_refused(device: &Device) -> Result {
    let binning = Binning::line(device, &entries(30, 17), 17)?;
    let (plan, zeros) = (binning.plan()?, |length| Array::<f32>::zeros(&[length], device));
    assert_invalid(plan.scatter(Add, zeros(31)?), &["[30]", "[31]"]);
    for length in [16, 18] {
        let words = [&length.to_string(), "17"];
        assert_invalid(plan.scatter_into(Add, zeros(30)?, &mut zeros(length)?), &words);
        assert_invalid(plan.gather(zeros(length)?), &words);
    }
    assert_invalid(ScatterPlan::new(&binning.index, 1 << 31, &binning.options), &["2147483648"]);
    Ok(())
}
