//! The filter that takes the broad background out of one-photon frames.

use gridwave::fft::{ConvolveMode, convolve};
use gridwave::{Array, Border, Result};

use super::frames::{Format, IMAGE, per_image};
use crate::checks::{host_buffer, invalid};

/// The middle of a Gaussian, out to 1.5 standard deviations, less its own mean.
pub(super) struct HighPass {
    kernel: Array<f32>,
    radius: usize,
}

impl HighPass {
    pub fn new(sigma: f64, format: &Format) -> Result<Self> {
        let (radius, longest) = ((1.5 * sigma) as usize, format.frame[0].max(format.frame[1]));
        if !(1..=longest).contains(&radius) {
            return Err(invalid(format!(
                "the high-pass has a sigma of {sigma} for frames of shape {:?}; make it the radius \
                 of a cell in pixels, and at least 2/3",
                format.frame
            )));
        }
        let width = 2 * radius + 1;
        let gaussian = |entry: usize| {
            let [y, x] = [entry / width, entry % width].map(|index| index.abs_diff(radius));
            let square = y * y + x * x;
            (square <= radius * radius).then(|| (square as f64 / (-2.0 * sigma * sigma)).exp())
        };
        let mut kernel = host_buffer(width.saturating_mul(width))?;
        let disc = || (0..width * width).filter_map(gaussian);
        let (total, count) = (disc().sum::<f64>(), disc().count() as f64);
        for (entry, weight) in kernel.iter_mut().enumerate() {
            *weight = gaussian(entry).map_or(0.0, |value| value / total - count.recip()) as f32;
        }
        Ok(Self { kernel: Array::from_slice(&kernel, &[width; 2], &format.device)?, radius })
    }

    /// The filtered frames, and the means that were taken out of them first.
    pub fn apply(&self, frames: &Array<f32>) -> Result<(Array<f32>, Array<f32>)> {
        let means = frames.expr().mean(IMAGE)?;
        let padded = frames.pad(&[(self.radius, self.radius); 2], Border::Mirror)?;
        let centred = padded - per_image(&means)?;
        Ok((convolve(centred, &self.kernel, IMAGE, ConvolveMode::Valid)?, means))
    }
}
