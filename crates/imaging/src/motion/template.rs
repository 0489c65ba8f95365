//! Builds the image that frames are matched with.

use gridwave::{Array, Result};

use super::estimate::Estimator;
use super::frames::{Format, Movie, Resident, fill_gaps};
use super::grid::Grid;
use super::mean::Mean;
use super::warp::Warp;
use super::{Fill, MotionOptions};
use crate::checks::{invalid, require_same_device};

/// The frames that give a first template, and the parts whose means they are taken in.
const SAMPLE_FRAMES: usize = 50;
const SAMPLE_SPLITS: usize = 5;
/// Large frames make a smaller sample, so that it has about this many pixels at most.
const SAMPLE_PIXELS: usize = 1 << 25;

/// The options' template, or else one from the movie. It has no gaps.
pub(super) fn build<M: Movie>(
    movie: &mut M,
    options: &MotionOptions,
) -> Result<Array<f32>, M::Error> {
    let format = movie.format().clone();
    options.check(&format)?;
    if let Some(template) = &options.template {
        return Ok(accept(template, &format)?);
    }
    let frames =
        (SAMPLE_PIXELS / (format.frame[0] * format.frame[1])).clamp(SAMPLE_SPLITS, SAMPLE_FRAMES);
    let mut template = seed(&movie.sample(format.count.div_ceil(frames))?, &format, options)?;
    for _ in 0..options.template_passes {
        template = average(movie, Some(&template), options.template_splits, options)?;
    }
    Ok(template)
}

fn accept(template: &Array<f32>, format: &Format) -> Result<Array<f32>> {
    require_same_device(("the template is", template.device()), ("the movie is", &format.device))?;
    if template.shape() != format.frame {
        return Err(invalid(format!(
            "the template has shape {:?} but the frames have {:?}; make them agree",
            template.shape(),
            format.frame
        )));
    }
    fill_gaps(template)
}

/// The sample's average after it is aligned with its own blurred average.
fn seed(sample: &Array<f32>, format: &Format, options: &MotionOptions) -> Result<Array<f32>> {
    let mut sample = Resident::new(sample)?.with_gaps(format.may_have_gaps);
    let blurred = average(&mut sample, None, SAMPLE_SPLITS, options)?;
    average(&mut sample, Some(&blurred), SAMPLE_SPLITS, options)
}

/// The median of the means of `splits` parts of the movie, after a rigid correction if there is a
/// `template`. The median keeps a burst of activity out of the result.
fn average<M: Movie>(
    movie: &mut M,
    template: Option<&Array<f32>>,
    splits: usize,
    options: &MotionOptions,
) -> Result<Array<f32>, M::Error> {
    let format = movie.format().clone();
    let (grid, splits) = (Grid::whole(format.frame), splits.min(format.count));
    let estimator =
        template.map(|image| Estimator::new(&format, image, grid, options)).transpose()?;
    let warp = Warp::new(grid, Fill::Nearest, &format.device)?;
    let end_of =
        |split: usize| ((split + 1) as u128 * format.count as u128 / splits as u128) as usize;
    let (mut means, mut mean) = (Vec::new(), Mean::default());
    movie.visit(options.chunk(&format)?, &mut |chunk| {
        let mut frames = chunk.filled()?;
        if let Some(estimator) = &estimator {
            frames = warp.apply(&frames, &estimator.shifts(&frames)?)?;
        }
        let (first, mut next) = (chunk.range.start, chunk.range.start);
        while next < chunk.range.end {
            let end = end_of(means.len()).min(chunk.range.end);
            mean.add(&frames.slice(0, next - first..end - first)?, false)?;
            if end == end_of(means.len()) {
                means.push(std::mem::take(&mut mean).image().eval()?);
            }
            next = end;
        }
        Ok(())
    })?;
    Ok(Array::stack(means, 0)?.expr().median(0)?)
}
