//! The mean image before and after, side by side on one scale of greys.

use gridwave_imaging::motion::Summary;

use crate::error::Result;
use crate::files::outputs::Output;
use crate::files::png::{self, grey};

/// The white columns between the two images.
const GAP: usize = 4;
/// One pixel in this many is clipped at each end, so that hot pixels do not darken the rest.
const CLIPPED: usize = 1000;

pub fn write(output: Output, means: &Summary) -> Result<()> {
    let (before, after) = (means.mean_before.to_vec()?, means.mean_after.to_vec()?);
    let (width, ends) = (means.mean_before.shape()[1], ends(&before, &after));
    let shade = |&value: &f32| grey(value.into(), ends);
    let rows = before.chunks(width).zip(after.chunks(width)).flat_map(|(before, after)| {
        before.iter().map(shade).chain([u8::MAX; GAP]).chain(after.iter().map(shade))
    });
    png::write(output, 2 * width + GAP, &rows.collect::<Vec<_>>())
}

/// The values that are black and white.
fn ends(before: &[f32], after: &[f32]) -> (f64, f64) {
    let mut values: Vec<f32> =
        before.iter().chain(after).copied().filter(|x| x.is_finite()).collect();
    let Some(last) = values.len().checked_sub(1) else { return (0.0, 1.0) };
    let mut ranked = |rank| f64::from(*values.select_nth_unstable_by(rank, f32::total_cmp).1);
    (ranked(last / CLIPPED), ranked(last - last / CLIPPED))
}
