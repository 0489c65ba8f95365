//! The image on the device, to which batches of a snapshot are added.

use gridwave::{Array, Device, Real, Result};
use gridwave_imaging::sph::{Average, Density, Grid, Particles, Size};

use super::arguments::Axis;
use crate::files::snapshot::Batch;

pub struct Canvas<T: Real> {
    sums: Sums<T>,
    axis: Axis,
    device: Device,
}

enum Sums<T: Real> {
    Density(Density<T>),
    Field(Average<T>),
}

impl<T: Real> Canvas<T> {
    pub fn new(grid: &Grid, axis: Axis, has_field: bool, device: &Device) -> Result<Self> {
        let sums = if has_field {
            Sums::Field(Average::new(grid, device)?)
        } else {
            Sums::Density(Density::new(grid, device)?)
        };
        Ok(Self { sums, axis, device: device.clone() })
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let upload = |values: &[f64], step: usize| {
            let values: Vec<T> = values.iter().step_by(step).map(|&x| T::from_f64(x)).collect();
            Array::from_slice(&values, &[values.len()], &self.device)
        };
        let [x, y, z] = self.axis.order().map(|axis| upload(&batch.coordinates[axis..], 3));
        let size = Size::smoothing_lengths(&upload(&batch.smoothing_lengths, 1)?);
        let particles = Particles::new([&x?, &y?, &z?], size)?;
        let masses = upload(&batch.masses, 1)?;
        match &mut self.sums {
            Sums::Density(density) => density.add(&particles, &masses),
            Sums::Field(average) => {
                let field = upload(batch.field.as_deref().unwrap_or_default(), 1)?;
                average.add(&particles, &masses, &field)
            }
        }
    }

    /// Indexed `[x, y]`. A field is NaN where no mass fell.
    pub fn image(&self) -> Result<Vec<f64>> {
        let image = match &self.sums {
            Sums::Density(density) => density.image(),
            Sums::Field(average) => average.image(T::from_f64(f64::NAN)),
        };
        Ok(image?.to_vec()?.into_iter().map(Into::into).collect())
    }
}
