//! A projection on a logarithmic scale of greys.

use crate::error::{Result, require};
use crate::files::png::grey;

/// The most that white is over black by default. The rims of kernels reach down to zero.
const LARGEST_CONTRAST: f64 = 1e6;

/// The least and the greatest value that is not NaN. Without any, both are NaN.
pub fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::NAN, f64::NAN), |(least, most), value| (least.min(value), most.max(value)))
}

/// The values that are black and white by default.
pub fn range(image: &[f64]) -> Result<(f64, f64)> {
    let (least, most) = extremes(image.iter().copied().filter(|&x| x > 0.0 && x.is_finite()));
    require!(
        most > 0.0,
        "no pixel is positive, so a logarithmic picture would be black; check --region, --depth \
         and --field, or write npy"
    );
    Ok((least.max(most / LARGEST_CONTRAST), most))
}

/// The rows from the top, of an image that is indexed `[x, y]` with y up.
pub fn greys(image: &[f64], [width, height]: [usize; 2], (black, white): (f64, f64)) -> Vec<u8> {
    let ends = (black.ln(), white.ln());
    let row = |y: usize| (0..width).map(move |x| grey(image[x * height + y].ln(), ends));
    (0..height).rev().flat_map(row).collect()
}
