//! The shifts of frames against a template: first of each whole frame, then of its patches.

use gridwave::{Array, Expr, Result};

use super::MotionOptions;
use super::frames::{Format, per_image};
use super::grid::Grid;
use super::high_pass::HighPass;
use super::matcher::{Images, Matcher};

pub(super) struct Estimator {
    high_pass: Option<HighPass>,
    /// No shift, for any frame.
    still: Array<f32>,
    whole: Matcher,
    patches: Option<Matcher>,
}

impl Estimator {
    /// The `template` has no gaps.
    pub fn new(
        format: &Format,
        template: &Array<f32>,
        grid: Grid,
        options: &MotionOptions,
    ) -> Result<Self> {
        let high_pass = options.high_pass.map(|sigma| HighPass::new(sigma, format)).transpose()?;
        let template = prepare(&template.insert_axis(0)?, high_pass.as_ref())?;
        let matcher =
            |grid, expected, reach| Matcher::new(&template, grid, expected, reach, options);
        Ok(Self {
            high_pass,
            still: Array::zeros(&[1, 1, 1, 2], &format.device)?,
            whole: matcher(Grid::whole(format.frame), [0; 2], options.max_shift)?,
            patches: (!grid.is_rigid())
                .then(|| matcher(grid, options.max_shift, [options.max_deviation; 2]))
                .transpose()?,
        })
    }

    /// The shifts of `frames` with no gaps, in the shape `[frames, rows, columns, 2]`.
    /// Rigid shifts that are already `known` guide the patches.
    pub fn shifts(&self, frames: &Array<f32>, known: Option<Array<f32>>) -> Result<Array<f32>> {
        let frames = prepare(frames, self.high_pass.as_ref())?;
        let rigid = || self.whole.shifts(&frames, &self.still);
        match &self.patches {
            Some(patches) => patches.shifts(&frames, &known.map_or_else(rigid, Ok)?),
            None => rigid(),
        }
    }
}

fn prepare(frames: &Array<f32>, high_pass: Option<&HighPass>) -> Result<Images> {
    let Some(high_pass) = high_pass else {
        return Ok(Images { pixels: frames.clone(), removed: Expr::scalar(0.0) });
    };
    let (pixels, means) = high_pass.apply(frames)?;
    Ok(Images { pixels, removed: per_image(&means)?.abs() })
}
