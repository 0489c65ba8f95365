//! The peak of a cross-correlation, found by matrix DFTs of its spectrum at only the lags that count.

use std::f64::consts::TAU;

use gridwave::scatter::{OutOfRange, ScatterOptions, gather};
use gridwave::{Array, Complex, Device, Expr, Result};

use super::frames::IMAGE;
use crate::checks::host_buffer;

type Spectra = Array<Complex<f32>>;

/// A square of trial shifts around a centre, for the real spectra of images of one shape.
pub(super) struct Lattice {
    /// For each axis, the radians that a bin turns by for each pixel of shift.
    rates: [Array<f32>; 2],
    /// Of the shapes `[trial rows, row bins]` and `[column bins, trial columns]`.
    transforms: [Spectra; 2],
    /// The `(row, column)` offset of each trial, in C order.
    offsets: Array<f32>,
}

/// The best trial of each spectrum.
pub(super) struct Peaks {
    /// With a last axis of `(row, column)`.
    pub shifts: Array<f32>,
    /// The correlation at every trial.
    pub heights: Expr<f32>,
}

impl Lattice {
    /// The trials reach `steps` steps to each side, of which there are `density` to a pixel.
    pub fn new(
        image: [usize; 2],
        steps: [usize; 2],
        density: usize,
        device: &Device,
    ) -> Result<Self> {
        let [rows, columns] =
            [0, 1].map(|axis| Trials { length: image[axis], steps: steps[axis], density });
        let (row_bins, column_bins) = (image[0], image[1] / 2 + 1);
        // The bins that a real spectrum leaves out are the conjugates of those that count twice.
        let multiplicity = |bin: usize| if (2 * bin).is_multiple_of(image[1]) { 1.0 } else { 2.0 };
        let offset = |trial: usize, axis| match axis {
            0 => rows.offset(trial / columns.count()) as f32,
            _ => columns.offset(trial % columns.count()) as f32,
        };
        Ok(Self {
            rates: [
                table([1, row_bins], device, |_, bin| rows.rate(bin) as f32)?,
                table([column_bins, 1], device, |bin, _| columns.rate(bin) as f32)?,
            ],
            transforms: [
                table([rows.count(), row_bins], device, |trial, bin| rows.wave(trial, bin))?,
                table([column_bins, columns.count()], device, |bin, trial| {
                    columns.wave(trial, bin) * multiplicity(bin)
                })?,
            ],
            offsets: table([rows.count() * columns.count(), 2], device, offset)?,
        })
    }

    /// Searches around `centres`, which broadcast with the batch of `spectra` and have a last axis
    /// of `(row, column)`.
    pub fn search(&self, spectra: &Spectra, centres: &Array<f32>) -> Result<Peaks> {
        let centred = |axis: usize| -> Result<_> {
            let centres = centres.slice(-1, axis..=axis)?.insert_axis(-1)?;
            let turns = Expr::complex(0.0, centres * &self.rates[axis]).exp().eval()?;
            Ok(&self.transforms[axis] * turns)
        };
        let heights = centred(0)?.matmul(spectra)?.expr().matmul(centred(1)?)?.expr().re();
        let best = heights.argmax::<i32>(IMAGE)?;
        // Every index is in range, and checking that would wait for the device.
        let unchecked = ScatterOptions::new().axis(0).out_of_range(OutOfRange::Drop);
        let offsets = gather(best.reshape(&[best.len()])?, &self.offsets, &unchecked)?;
        let shifts = (offsets.reshape(&[best.shape(), &[2]].concat())? + centres).eval()?;
        Ok(Peaks { shifts, heights })
    }
}

/// The trials along one axis.
#[derive(Clone, Copy)]
struct Trials {
    length: usize,
    steps: usize,
    density: usize,
}

impl Trials {
    fn count(self) -> usize {
        2 * self.steps + 1
    }

    /// They run outwards from the centre, so that the smallest shift wins a tie.
    fn offset(self, trial: usize) -> f64 {
        let distance = trial.div_ceil(2) as f64 / self.density as f64;
        if trial % 2 == 1 { -distance } else { distance }
    }

    fn rate(self, bin: usize) -> f64 {
        let cycles = if 2 * bin > self.length { -((self.length - bin) as f64) } else { bin as f64 };
        -TAU * cycles / self.length as f64
    }

    fn wave(self, trial: usize, bin: usize) -> Complex<f32> {
        let (sin, cos) = (self.rate(bin) * self.offset(trial)).sin_cos();
        Complex::new(cos as f32, sin as f32)
    }
}

fn table<T: gridwave::Element>(
    [rows, columns]: [usize; 2],
    device: &Device,
    entry: impl Fn(usize, usize) -> T,
) -> Result<Array<T>> {
    let mut values = host_buffer(rows.saturating_mul(columns))?;
    for (position, value) in values.iter_mut().enumerate() {
        *value = entry(position / columns, position % columns);
    }
    Array::from_slice(&values, &[rows, columns], device)
}
