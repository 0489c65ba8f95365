//! Motion correction of a movie that is on its device.

use gridwave_imaging::motion::{self, Fill, MotionOptions};
use pyo3::prelude::*;

use crate::error::{Result, choose};
use crate::job;
use crate::tensor::Tensor;
use crate::types::dispatch;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    max_shift: [usize; 2],
    rigid: bool,
    strides: [usize; 2],
    overlaps: [usize; 2],
    max_deviation: usize,
    upsampling: usize,
    taper: bool,
    high_pass: Option<f64>,
    fill: String,
    template_passes: usize,
    template_splits: usize,
    chunk_frames: Option<usize>,
}

impl Options {
    fn build(&self) -> Result<MotionOptions> {
        let fills = [("nearest", Fill::Nearest), ("minimum", Fill::Minimum), ("nan", Fill::Nan)];
        let options = MotionOptions::new()
            .max_shift(self.max_shift)
            .rigid(self.rigid)
            .strides(self.strides)
            .overlaps(self.overlaps)
            .max_deviation(self.max_deviation)
            .upsampling(self.upsampling)
            .taper(self.taper)
            .fill(choose("fill", &self.fill, &fills)?)
            .template_passes(self.template_passes)
            .template_splits(self.template_splits);
        let options = self.high_pass.into_iter().fold(options, MotionOptions::high_pass);
        Ok(self.chunk_frames.into_iter().fold(options, MotionOptions::chunk_frames))
    }
}

/// Gives the frames, the shifts, the template, the correlations, and the means before and after.
#[pyfunction]
pub fn correct_motion(
    py: Python<'_>,
    frames: &Tensor,
    template: Option<Tensor>,
    options: Options,
) -> Result<[Tensor; 6]> {
    let template = template.as_ref().map(Tensor::of::<f32>).transpose()?;
    let options = template.iter().fold(options.build()?, MotionOptions::template);
    job::run(py, || {
        let done = dispatch!(frames.array.dtype(), T: Pixel => {
            Ok(motion::correct(&frames.of::<T>()?, &options)?)
        })?;
        let (before, after) = (done.mean_before, done.mean_after);
        Ok([done.frames, done.shifts, done.template, done.correlations, before, after]
            .map(Tensor::from))
    })
}

#[pyfunction]
pub fn motion_template(py: Python<'_>, frames: &Tensor, options: Options) -> Result<Tensor> {
    let options = options.build()?;
    job::run(py, || {
        dispatch!(frames.array.dtype(), T: Pixel => {
            Ok(motion::template(&frames.of::<T>()?, &options)?.into())
        })
    })
}

#[pyfunction]
pub fn apply_shifts(
    py: Python<'_>,
    frames: &Tensor,
    shifts: &Tensor,
    options: Options,
) -> Result<Tensor> {
    let options = options.build()?;
    job::run(py, || {
        dispatch!(frames.array.dtype(), T: Pixel => {
            Ok(motion::apply_shifts(&frames.of::<T>()?, &shifts.of()?, &options)?.into())
        })
    })
}

#[pyfunction]
pub fn patch_centres(frame: [usize; 2], options: Options) -> Result<[Vec<f64>; 2]> {
    Ok(options.build()?.patch_centres(frame)?)
}

/// The end and the step of the frames that the first template is made from.
#[pyfunction]
pub fn template_sample(shape: [usize; 3]) -> (usize, usize) {
    motion::__template_sample(shape)
}

#[pyfunction]
pub fn crispness(py: Python<'_>, image: &Tensor) -> Result<f64> {
    job::run(py, || Ok(motion::crispness(&image.of()?)?))
}
