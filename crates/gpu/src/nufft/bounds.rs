//! The least and the greatest coordinate, from their bits, so that the device needs no `f64`.
//!
//! Each word is turned into a key that orders as the number does. One pass finds the extremes of the
//! highest word, and for `f64` a second those of the lower word among the points that reach them.

use std::ops::Range;

use gridwave_hal::{Error, Result, View};

use super::fold::{Coordinates, within_reach};
use super::points::ranges;
use super::summary::{Report, Summary};
use crate::Gpu;
use crate::builder::{Kernel, global_thread, when};
use crate::exact::{Decoded, word};
use crate::hooks::Cuts;
use crate::order::ordered;
use crate::sort::MAX_COUNT;

const SIGN: u32 = 1 << 31;

/// Where the summary holds a word of the greatest number of `axis`, or of its greatest negated one.
fn slot(axis: usize, is_negated: bool, is_lower: bool) -> usize {
    4 * axis + 2 * usize::from(is_negated) + usize::from(is_lower)
}

#[derive(Hash)]
struct Bound {
    coordinates: Coordinates,
    is_lower: bool,
    report: Report,
}

impl Kernel for Bound {
    const NAME: &str = "bound_points";

    fn build(&self) {
        let (count, Report(summary)) = (self.coordinates.points.count, &self.report);
        let point = global_thread(count);
        for (axis, words) in self.coordinates.read(point).enumerate() {
            self.report.check(Decoded::new(&words), point, count);
            for is_negated in [false, true] {
                let keys = ordered(&words)
                    .into_iter()
                    .map(|key| if is_negated { word(!0) - key } else { key });
                let keys = Vec::from_iter(keys);
                let (higher, lower) = (slot(axis, is_negated, false), slot(axis, is_negated, true));
                if self.is_lower {
                    when(keys[1].eq(summary.load(higher)), || summary.raise(lower, keys[0]));
                } else {
                    summary.raise(higher, keys[keys.len() - 1]);
                }
            }
        }
    }
}

pub fn bounds(gpu: &Gpu, axes: &[View]) -> Result<Vec<[f64; 2]>> {
    let (count, shape) = (axes[0].layout.len(), &axes[0].layout.shape);
    if count > MAX_COUNT {
        let limit = format!("a GPU's limit of {MAX_COUNT}");
        return Err(Error::unsupported(format!("{count} points exceed {limit}; split them")));
    }
    let mut all = vec![[f64::INFINITY, f64::NEG_INFINITY]; axes.len()];
    for range in ranges(gpu.capabilities(), shape, axes[0].dtype.size()) {
        for (all, [least, greatest]) in all.iter_mut().zip(bounds_within(gpu, axes, range)?) {
            *all = [all[0].min(least), all[1].max(greatest)];
        }
    }
    Ok(all)
}

/// Those of a `range` of every set.
fn bounds_within(gpu: &Gpu, whole: &[View], range: Range<usize>) -> Result<Vec<[f64; 2]>> {
    let shape = &whole[0].layout.shape;
    let region = Cuts::along(shape.len() - 1, range.clone()).region(shape);
    let axes =
        &within_reach(gpu, &Vec::from_iter(whole.iter().map(|axis| axis.restricted(&region))))?;
    let (count, words, summary) =
        (axes[0].layout.len(), axes[0].dtype.size() / 4, Summary::new(gpu)?);
    for &is_lower in &[false, true][..words] {
        let mut arguments = gpu.arguments();
        let coordinates = Coordinates::bind(&mut arguments, axes);
        let kernel = Bound { coordinates, is_lower, report: summary.bind(&mut arguments) };
        gpu.launch_threads(kernel, arguments, count)?;
    }
    let keys = summary.read(gpu, shape, range)?;
    let greatest = |axis: usize, is_negated: bool| {
        let [high, low] = [false, true].map(|is_lower| keys[slot(axis, is_negated, is_lower)]);
        let (high, low) = if high >= SIGN { (high - SIGN, low) } else { (!high, !low) };
        let double = f64::from_bits(u64::from(high) << 32 | u64::from(low));
        let number = if words == 1 { f32::from_bits(high).into() } else { double };
        // A device that only compiles reads every key as zero, which is a NaN.
        if number.is_nan() { 0.0 } else { number }
    };
    // Points that change between the two passes can leave the lower words in the wrong order.
    let ordered = |[a, b]: [f64; 2]| if b < a { [b, a] } else { [a, b] };
    Ok((0..axes.len())
        .map(|axis| ordered([-greatest(axis, true), greatest(axis, false)]))
        .collect())
}
