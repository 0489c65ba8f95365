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
const SAMPLE_FRAMES: usize = 30;
const SAMPLE_SPLITS: usize = 5;
/// The times that the sample is aligned. After one, frames that moved far are still off.
const SAMPLE_ROUNDS: usize = 2;
/// Large frames make a smaller sample, so that it has about this many pixels at most.
const SAMPLE_PIXELS: usize = 1 << 25;

#[derive(Clone)]
pub(super) struct Template {
    /// It has no gaps.
    pub image: Array<f32>,
    /// The rigid shifts that laid the frames on it, if it is made of the whole movie.
    pub shifts: Option<Array<f32>>,
}

/// The options' template, or else one from the movie.
pub(super) fn build<M: Movie>(
    movie: &mut M,
    options: &MotionOptions,
) -> Result<Template, M::Error> {
    let format = movie.format().clone();
    options.check(&format)?;
    if let Some(template) = &options.template {
        return Ok(Template { image: accept(template, &format)?, shifts: None });
    }
    let (end, step) = sample(format.shape());
    let image = seed(&movie.sample(end, step)?, &format, options)?;
    let mut template = Template { image, shifts: None };
    for _ in 0..options.template_passes {
        template = average(movie, Some(&template.image), options.template_splits, options)?;
    }
    Ok(template)
}

/// The first template of a movie of this shape is made from every `step`-th frame before `end`.
/// Gives those two.
pub fn sample([count, rows, columns]: [usize; 3]) -> (usize, usize) {
    let fitting = SAMPLE_PIXELS / rows.saturating_mul(columns).max(1);
    let frames = fitting.clamp(SAMPLE_SPLITS, SAMPLE_FRAMES);
    let step = (count / frames).max(1);
    (count.min(frames * step), step)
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

/// The sample's average, sharpened by aligning the sample with it. That needs the taper: against a
/// blurred template, the jump between opposite edges would hold the frames where they are.
fn seed(sample: &Array<f32>, format: &Format, options: &MotionOptions) -> Result<Array<f32>> {
    let mut sample = Resident::new(sample)?.with_gaps(format.may_have_gaps);
    let options = options.clone().taper(true);
    let mut template = average(&mut sample, None, SAMPLE_SPLITS, &options)?;
    for _ in 0..SAMPLE_ROUNDS {
        template = average(&mut sample, Some(&template.image), SAMPLE_SPLITS, &options)?;
    }
    Ok(template.image)
}

/// The median of the means of `splits` parts of the movie, after a rigid correction if there is a
/// `template`. The median keeps a burst of activity out of the result.
fn average<M: Movie>(
    movie: &mut M,
    template: Option<&Array<f32>>,
    splits: usize,
    options: &MotionOptions,
) -> Result<Template, M::Error> {
    let format = movie.format().clone();
    let (grid, splits) = (Grid::whole(format.frame), splits.min(format.count));
    let aligner = |image| -> Result<_> {
        let shifts = Array::zeros(&[format.count, 1, 1, 2], &format.device)?;
        Ok((Estimator::new(&format, image, grid, options)?, shifts))
    };
    let mut aligner = template.map(aligner).transpose()?;
    let warp = Warp::new(grid, Fill::Nearest, &format.device)?;
    let end_of =
        |split: usize| ((split + 1) as u128 * format.count as u128 / splits as u128) as usize;
    let (mut means, mut mean) = (Vec::new(), Mean::default());
    movie.visit(options.chunk(&format)?, &mut |chunk| {
        let mut frames = chunk.filled()?;
        if let Some((estimator, all_shifts)) = &mut aligner {
            let shifts = estimator.shifts(&frames, None)?;
            frames = warp.apply(&frames, &shifts)?;
            all_shifts.slice_mut(0, chunk.range.clone())?.assign(shifts)?;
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
    let image = Array::stack(means, 0)?.expr().median(0)?;
    Ok(Template { image, shifts: aligner.map(|(_, shifts)| shifts) })
}
