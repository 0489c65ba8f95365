//! The peak of a cross-correlation: first among its samples, and then between them.

use gridwave::scatter::{OutOfRange, ScatterOptions, gather};
use gridwave::{Array, Border, Device, Expr, Interpolation, Result};

use super::frames::IMAGE;
use crate::checks::host_buffer;

/// The samples on each side of a peak through which a polynomial is laid. Unlike a windowed sinc it
/// has no ripple, which would move a broad peak. It misses one that is a pixel wide by under 0.08.
pub(super) const NEIGHBOURS: usize = 4;
/// The part of its height that a trial loses for each pixel of its distance from the centre. It
/// outweighs rounding, so that a ridge gives the smallest shift.
const DISTANCE_PENALTY: f64 = 1e-5;

/// Finds peaks in periodic correlations whose entry `origin - s` belongs to the shift `s`.
pub(super) struct Search {
    /// Whole pixels, as far as a shift may be from the expected one.
    coarse: Lattice,
    /// Fractions of a pixel, around the best of those.
    fine: Lattice,
    /// For each axis, the entries of the coarse trials and of a peak's neighbours, around no shift.
    entries: [[Array<f32>; 2]; 2],
    /// From the neighbours along one axis to the fine trials.
    interpolation: Array<f32>,
}

/// The best trial of each correlation.
pub(super) struct Peaks {
    /// With a last axis of `(row, column)`.
    pub shifts: Array<f32>,
    /// The samples around it.
    pub heights: Expr<f32>,
}

impl Search {
    pub fn new(
        origin: [usize; 2],
        reach: [usize; 2],
        upsampling: usize,
        device: &Device,
    ) -> Result<Self> {
        let coarse = reach.map(|steps| Trials { steps, density: 1 });
        let fine = Trials { steps: upsampling * 3 / 4, density: upsampling };
        let nodes = Trials { steps: NEIGHBOURS, density: 1 };
        let entries = |[rows, columns]: [Trials; 2]| -> Result<_> {
            Ok([
                table([rows.count(), 1], device, |i, _| origin[0] as f64 - rows.offset(i))?,
                table([1, columns.count()], device, |_, j| origin[1] as f64 - columns.offset(j))?,
            ])
        };
        let lagrange = |trial, node| {
            let others = (0..nodes.count()).filter(|&other| other != node).map(|i| nodes.offset(i));
            others
                .map(|other| (fine.offset(trial) - other) / (nodes.offset(node) - other))
                .product()
        };
        Ok(Self {
            coarse: Lattice::new(coarse, device)?,
            fine: Lattice::new([fine; 2], device)?,
            entries: [entries(coarse)?, entries([nodes; 2])?],
            interpolation: table([fine.count(), nodes.count()], device, lagrange)?,
        })
    }

    /// Searches around the whole numbers `centres`, which broadcast with the batch of
    /// `correlations` and have a last axis of `(row, column)`.
    pub fn peaks(&self, correlations: &Array<f32>, centres: &Array<f32>) -> Result<Peaks> {
        let around = |centres: &Array<f32>, entries: &[Array<f32>; 2]| {
            let along = |axis: usize| -> Result<_> {
                Ok(&entries[axis] - centres.slice(-1, axis..=axis)?.insert_axis(-1)?)
            };
            correlations.resample([along(0)?, along(1)?], Interpolation::Linear, Border::Wrap)
        };
        let nearest = self.coarse.best(&around(centres, &self.entries[0])?, centres)?;
        let heights = around(&nearest, &self.entries[1])?.expr();
        let across = heights.matmul(self.interpolation.permute(&[1, 0])?)?;
        let shifts = self.fine.best(&self.interpolation.expr().matmul(across)?, &nearest)?;
        Ok(Peaks { shifts, heights })
    }
}

/// A rectangle of trial shifts around a centre.
struct Lattice {
    /// The `(row, column)` offset of each trial, in C order.
    offsets: Array<f32>,
    /// What is left of each one's height after the [`DISTANCE_PENALTY`].
    preference: Array<f32>,
}

impl Lattice {
    fn new(axes @ [rows, columns]: [Trials; 2], device: &Device) -> Result<Self> {
        let offset = |trial: usize, axis: usize| {
            axes[axis].offset([trial / columns.count(), trial % columns.count()][axis])
        };
        let preference =
            |i, j| 1.0 - DISTANCE_PENALTY * (rows.offset(i).abs() + columns.offset(j).abs());
        Ok(Self {
            offsets: table([rows.count() * columns.count(), 2], device, offset)?,
            preference: table([rows.count(), columns.count()], device, preference)?,
        })
    }

    /// The shifts at which the `heights` of the trials around `centres` are greatest.
    fn best(&self, heights: &Array<f32>, centres: &Array<f32>) -> Result<Array<f32>> {
        let best = (heights * &self.preference).argmax::<i32>(IMAGE)?;
        // Every index is in range, and checking that would wait for the device.
        let unchecked = ScatterOptions::new().axis(0).out_of_range(OutOfRange::Drop);
        let offsets = gather(best.reshape(&[best.len()])?, &self.offsets, &unchecked)?;
        (offsets.reshape(&[best.shape(), &[2]].concat())? + centres).eval()
    }
}

/// The trials along one axis: `steps` to each side, of which there are `density` to a pixel.
#[derive(Clone, Copy)]
struct Trials {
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
}

fn table(
    [rows, columns]: [usize; 2],
    device: &Device,
    entry: impl Fn(usize, usize) -> f64,
) -> Result<Array<f32>> {
    let mut values = host_buffer(rows.saturating_mul(columns))?;
    for (position, value) in values.iter_mut().enumerate() {
        *value = entry(position / columns, position % columns) as f32;
    }
    Array::from_slice(&values, &[rows, columns], device)
}
