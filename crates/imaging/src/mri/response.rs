//! The spectrum of a scan's point spread function, which makes its normal operator a convolution.

use std::f64::consts::TAU;

use gridwave::fft::{self, FftOptions, Norm, next_fast_len};
use gridwave::{Array, Complex, Expr, Real, Result, Sign};

use super::Trajectory;
use super::trajectory::for_coils;

impl<T: Real> Trajectory<T> {
    /// The lengths of a response. Two pixels are under N apart, so a circular convolution of 2N or more
    /// never wraps.
    pub(super) fn padded_shape(&self) -> Result<Vec<usize>> {
        self.image_shape().iter().map(|pixels| next_fast_len(2 * pixels)).collect()
    }

    /// For `weights` that broadcast over the coils.
    ///
    /// Real weights make the function Hermitian, so only the half whose distances on the last axis are
    /// not negative is computed. That is done in blocks as large as the image, by the scan's own plan.
    pub(crate) fn response(&self, weights: &Array<T>) -> Result<Array<T>> {
        let (image, lengths, device) = (self.image_shape(), self.padded_shape()?, self.device());
        let (rank, last) = (image.len(), image.len() - 1);
        device.compiling_together(|| {
            let items = (weights * for_coils(&self.coordinates[0])?).shape()?;
            let shape = [&items[..items.len() - 1], &lengths[..last], &image[last..]].concat();
            let mut conjugate = Array::<Complex<T>>::zeros(&shape, device)?;
            for signs in 0..1_usize << last {
                let (mut block, mut turns) =
                    (conjugate.slice_mut(-1, ..)?, Expr::scalar(T::zero()));
                for (axis, &pixels) in image.iter().enumerate() {
                    let is_negative = signs >> axis & 1 == 1;
                    let start = if is_negative { lengths[axis] - pixels } else { 0 };
                    block =
                        block.slice_mut(axis as isize - rank as isize, start..start + pixels)?;
                    let centre =
                        (pixels / 2) as f64 - if is_negative { pixels as f64 } else { 0.0 };
                    turns =
                        turns + part_of_turn(&for_coils(&self.coordinates[axis])?, centre, pixels);
                }
                let angle = (&turns - turns.round()) * Expr::scalar(T::from_f64(-TAU));
                let moved = (Expr::complex(angle.cos(), angle.sin()) * weights).eval()?;
                self.plan.type1_into(&moved, Sign::Minus, block)?;
            }
            fft::irfftn(conjugate, &FftOptions::new().lengths(&lengths).norm(Norm::Forward))
        })
    }
}

/// `k` times a whole `distance` of up to so many `pixels`, less a whole number. The product of the
/// leading bits is exact, so its whole turns leave no rounding behind.
fn part_of_turn<T: Real>(k: &Array<T>, distance: f64, pixels: usize) -> Expr<T> {
    let number = |value: f64| Expr::scalar(T::from_f64(value));
    let unit = T::epsilon().into() * pixels.next_power_of_two() as f64;
    let leading = (k * number(unit.recip())).round() * number(unit);
    let turns = &leading * number(distance);
    &turns - turns.round() + (k - leading) * number(distance)
}
