//! Breaks a transform into steps along one axis each, and finds their tables.

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec, Sign, Window};
use gridwave_hal::{Precision, Result};
use smallvec::{SmallVec, smallvec};

use super::lanes::largest_radix;
use super::long::{self, Subtransform};
use super::recipe::{Engine, Form, Recipe, SHORT, bins, has_channels};
use super::step::Step;
use super::{line, transform};
use crate::device::Cpu;
use crate::simd::lane_count;

/// The largest group. Past the second-level cache, single lines are faster.
const MAX_GROUP_BYTES: usize = 1 << 20;
/// The largest group of contiguous lines that could be folded instead, one at a time.
const MAX_TRANSPOSED_BYTES: usize = 64 << 10;
/// Bluestein's algorithm takes two transforms of at least twice the length.
const BLUESTEIN_WEIGHT: usize = 5;

/// The steps of `spec`. One on a long axis hands its parts to `shorter`.
pub(super) fn steps(
    cpu: &Cpu,
    spec: &FftSpec,
    shorter: Subtransform,
) -> Result<SmallVec<[Step; 3]>> {
    let mut shape = spec.shape.clone();
    let steps = order(spec).into_iter().map(|(kind, along)| {
        let step = step(cpu, spec, &shape, kind, along, shorter)?;
        shape = step.shape_after(&shape);
        Ok(step)
    });
    steps.collect()
}

/// A step of `kind` on an array of `shape`.
pub(super) fn step(
    cpu: &Cpu,
    spec: &FftSpec,
    shape: &[usize],
    kind: FftKind,
    along: FftAxis,
    shorter: Subtransform,
) -> Result<Step> {
    let ((form, sign), second) = match kind {
        FftKind::Complex(sign) => ((Form::Complex, sign), None),
        FftKind::RealToComplex(sign) => ((Form::FromReal, sign), None),
        FftKind::ComplexToReal(sign) => ((Form::ToReal, sign), None),
        FftKind::Filter => ((Form::Complex, Sign::Minus), Some(Form::Complex)),
        FftKind::RealFilter => ((Form::FromReal, Sign::Minus), Some(Form::ToReal)),
        FftKind::Trigonometric(_) => unreachable!("it is embedded in another kind"),
    };
    let (precision, length) = (spec.precision, along.length);
    let mut recipe = Recipe { precision, length, form, sign, engine: Engine::Lines };

    let count = |axes: &[usize]| axes.iter().fold(1, |n: usize, &len| n.saturating_mul(len));
    let (outer, inner) = (count(&shape[..along.axis]), count(&shape[along.axis + 1..]));
    if recipe.core_length() > SHORT {
        recipe.engine = Engine::Long;
    } else if suits_lanes(precision, recipe.core_length(), outer, inner) {
        recipe.engine = Engine::Lanes;
    } else if outer == 1 && inner == 1 && line::is_worth_sharing(recipe) {
        recipe.engine = Engine::Shared;
    }
    let tables = |recipe: Recipe| match recipe.engine {
        Engine::Long => long::cached(cpu, recipe, shorter),
        _ => transform::cached(cpu, recipe),
    };
    let second = second.map(|form| tables(Recipe { form, sign: Sign::Plus, ..recipe }));
    let first = tables(recipe)?;
    let weight = largest_radix(recipe.core_length()).map_or(BLUESTEIN_WEIGHT, |r| 1 + r / 16);
    let (engine, second) = (recipe.engine, second.transpose()?);
    Ok(Step { along, engine, weight, first, second, factors: None })
}

/// Whether lines of `length` are best transformed in lanes, in a C-ordered array that has so many
/// entries on the `outer` axes and on the `inner` ones.
fn suits_lanes(precision: Precision, length: usize, outer: usize, inner: usize) -> bool {
    let lanes = lane_count(precision);
    let Some(radix) = largest_radix(length).filter(|_| lanes > 1) else { return false };
    let neighbours = if inner == 1 || has_channels(outer, inner, lanes) { outer } else { inner };
    // Lanes stay empty only where single lines would be slower still.
    let (least, limit) = match line::folds(length, lanes) {
        true if inner == 1 => (lanes, MAX_TRANSPOSED_BYTES),
        _ if radix > 8 && length < lanes * lanes => (lanes / 4, MAX_GROUP_BYTES),
        _ if length < lanes * lanes || inner > 1 => (lanes / 2, MAX_GROUP_BYTES),
        _ => (lanes, MAX_GROUP_BYTES),
    };
    neighbours >= least.max(2) && length * lanes * precision.complex().size() <= limit
}

type Order = SmallVec<[(FftKind, FftAxis); 5]>;

/// Steps that crop come first and those that pad come last, so no step sees a line that is zero or
/// is dropped. Inner axes, whose lines are contiguous, get the larger arrays.
fn order(spec: &FftSpec) -> Order {
    let halved = spec.halved_axis().copied();
    let mut axes = spec.axes.clone();
    axes.truncate(spec.axes.len() - usize::from(halved.is_some()));
    let complex = |sign| move |along| (FftKind::Complex(sign), along);

    let mut order: Order = smallvec![];
    match spec.kind {
        FftKind::Complex(sign) | FftKind::RealToComplex(sign) | FftKind::ComplexToReal(sign) => {
            axes.sort_by_key(|along| {
                let axis = along.axis as isize;
                if along.output.len > along.input.len { (1, axis) } else { (0, -axis) }
            });
            order.extend(axes.into_iter().map(complex(sign)));
            let place = if spec.kind == FftKind::RealToComplex(sign) { 0 } else { order.len() };
            order.insert_many(place, halved.map(|along| (spec.kind, along)));
        }
        FftKind::Trigonometric(_) => {}
        FftKind::Filter | FftKind::RealFilter => {
            // The outermost axis goes there and back in one step, between the others' two.
            axes.sort_by_key(|along| along.axis);
            let Some((&middle, inner)) = axes.split_first() else {
                return smallvec![(spec.kind, spec.axes[0])];
            };
            let there = |along, slots| FftAxis { output: Window::leading(slots), ..along };
            let back = |along, slots| FftAxis { input: Window::leading(slots), ..along };
            order.push((FftKind::Filter, middle));
            for &along in inner {
                order.insert(0, complex(Sign::Minus)(there(along, along.length)));
                order.push(complex(Sign::Plus)(back(along, along.length)));
            }
            if let Some(along) = halved {
                let bins = bins(along.length);
                order.insert(0, (FftKind::RealToComplex(Sign::Minus), there(along, bins)));
                order.push((FftKind::ComplexToReal(Sign::Plus), back(along, bins)));
            }
        }
    }
    order
}
