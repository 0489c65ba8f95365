//! Builds the image that frames are matched with.

use std::ops::Range;
use std::sync::Arc;

use gridwave::{Array, Border, Expr, Result};

use super::MotionOptions;
use super::coarse::{Coarse, Locator};
use super::frames::{Format, Movie};
use super::images::{IMAGE, fill_gaps, per_image};
use super::seed::{Reference, Tools, seed};
use super::tables::table;
use super::units::Units;
use super::warp::Aligner;
use crate::checks::{invalid, require_same_device};

/// The frames that give a first template. Large frames make a smaller sample, so that it has about
/// so many pixels at most.
const SAMPLE_FRAMES: usize = 30;
const SAMPLE_PIXELS: usize = 1 << 25;
const LEAST_SAMPLE_FRAMES: usize = 5;
/// A pass skips frames of a long movie, but keeps at least so many, and one in so many. The
/// template's noise is then already small beside a frame's.
const LEAST_PASS_FRAMES: usize = 100;
const LONGEST_PASS_STEP: usize = 4;
/// Every so many rows tell whether a frame is blank.
const PROBE_STEP: isize = 7;
const ROUNDING: f32 = 4.0 * f32::EPSILON;
/// A part of the movie has a burst where it is this many standard deviations from the median part.
const BURST: f32 = 5.0;

/// It has no gaps.
#[derive(Clone)]
pub(super) struct Template {
    /// Like a frame.
    pub image: Array<f32>,
    /// The same in [`Units`] that keep its scene.
    pub scene: Array<f32>,
    /// The search for frames like it.
    pub coarse: Arc<Coarse>,
}

/// The options' template, or else one from the movie.
pub(super) fn build<M: Movie>(
    movie: &mut M,
    options: &MotionOptions,
) -> Result<Template, M::Error> {
    let format = movie.format().clone();
    options.check(&format)?;
    if let Some(template) = &options.template {
        let image = accept(template, &format)?;
        let coarse = Arc::new(Coarse::new(&format, options)?);
        return Ok(Template { scene: image.clone(), image, coarse });
    }
    format.device.compiling_together(|| learn(movie, &format, options))
}

fn learn<M: Movie>(
    movie: &mut M,
    format: &Format,
    options: &MotionOptions,
) -> Result<Template, M::Error> {
    let tools = Tools::new(format, options)?;
    let (units, mut reference) = {
        let (end, step) = sample(format.shape());
        let sample = movie.sample(end, step)?;
        let units = sample.units()?;
        (units, seed(&sample.filled(units)?.eval()?, &tools, format, options)?)
    };
    for _ in 0..options.template_passes {
        reference.scene = refined(movie, &Pass::new(&tools, &reference)?, units, options)?;
    }
    let Reference { scene, .. } = reference;
    Ok(Template { image: units.pixels(&scene)?, scene, coarse: tools.coarse })
}

/// The first template of a movie of this shape is made from every `step`-th frame before `end`.
/// Gives those two.
pub fn sample([count, rows, columns]: [usize; 3]) -> (usize, usize) {
    let fitting = SAMPLE_PIXELS / rows.saturating_mul(columns).max(1);
    let frames = fitting.clamp(LEAST_SAMPLE_FRAMES, SAMPLE_FRAMES);
    let step = (count / frames).max(1);
    (count.min(frames * step), step)
}

/// A pass over a movie of `count` frames takes every so many.
pub fn pass_step(count: usize) -> usize {
    (count / LEAST_PASS_FRAMES).clamp(1, LONGEST_PASS_STEP)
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

/// Aligns frames rigidly with a reference, for the next template.
pub(super) struct Pass<'a> {
    reference: &'a Reference,
    locator: Locator,
    aligner: &'a Aligner,
}

impl<'a> Pass<'a> {
    pub fn new(tools: &'a Tools, reference: &'a Reference) -> Result<Self> {
        let locator = Locator::new(&tools.coarse, &reference.scene)?;
        Ok(Self { reference, locator, aligner: &tools.aligner })
    }

    /// The sum of the aligned `frames`, which have no gaps, for each of the `runs` of them. The
    /// reference stands in for a blank frame.
    pub fn sums(&self, frames: &Expr<f32>, runs: &[Range<usize>]) -> Result<Expr<f32>> {
        let Reference { scene, pattern } = self.reference;
        let cleaned = (frames - pattern).eval()?;
        let shifts = self.aligner.allowed(&self.locator.locate(&cleaned)?.shifts)?;
        let (count, is_blank) = (cleaned.shape()[0], self.are_blank(&cleaned)?);
        let aligned = self.aligner.apply(&cleaned, &shifts)?.reshape(&[count, scene.len()])?;
        let is_in = |run: usize, frame| f64::from(runs[run].contains(&frame));
        let members = table([runs.len(), count], scene.device(), is_in)?.expr();
        let sums = (&members * (1.0_f32 - &is_blank)).matmul(aligned)?;
        let blanks = per_image(&members.dot(is_blank, 1)?)?;
        Ok(sums.reshape(&[&[runs.len()], scene.shape()].concat())? + blanks * scene)
    }

    /// 1 for each frame that was constant before it was `cleaned` of the pattern, and else 0.
    fn are_blank(&self, cleaned: &Array<f32>) -> Result<Array<f32>> {
        let pattern = self.reference.pattern.step_by(0, PROBE_STEP)?;
        let probes = cleaned.step_by(1, PROBE_STEP)? + &pattern;
        let (most, least) = (probes.max(IMAGE)?, probes.min(IMAGE)?);
        let rounding = (most.expr().abs() + pattern.expr().abs().max(IMAGE)?) * ROUNDING;
        (most - least).less_equal(rounding).cast().eval()
    }
}

/// The average of the movie after a `pass`, taken in parts.
fn refined<M: Movie>(
    movie: &mut M,
    pass: &Pass<'_>,
    units: Units,
    options: &MotionOptions,
) -> Result<Array<f32>, M::Error> {
    let format = movie.format().clone();
    let step = pass_step(format.count);
    let count = format.count.div_ceil(step);
    let splits = options.template_splits.min(count);
    let edge = |split: usize| (split as u128 * count as u128 / splits as u128) as usize;
    let edges: Vec<_> = (0..=splits).map(edge).collect();
    let mut sums =
        Array::<f32>::zeros(&[splits, format.frame[0], format.frame[1]], &format.device)?;
    movie.visit(options.chunk(&format)?, step, &mut |range, chunk| {
        let split_of = |frame: usize| edges.partition_point(|&edge| edge <= frame) - 1;
        let met = split_of(range.start)..split_of(range.end - 1) + 1;
        let in_chunk = |split: usize| edges[split].saturating_sub(range.start);
        let runs: Vec<_> = met.clone().map(|split| in_chunk(split)..in_chunk(split + 1)).collect();
        let more = pass.sums(&chunk.filled(units)?, &runs)?;
        sums.slice_mut(0, met)?.update(|sums| sums + more)
    })?;
    let counts = table([splits, 1], &format.device, |s, _| (edges[s + 1] - edges[s]) as f64)?;
    let counts = counts.insert_axis(-1)?;
    sums.update(|sums| sums / counts)?;
    Ok(without_bursts(&sums)?)
}

/// The mean of the `means` of a movie's parts, with their median in place of any burst of activity.
/// The median alone would keep one part of a movie that bleaches, and none of one with few photons.
pub fn without_bursts(means: &Array<f32>) -> Result<Array<f32>> {
    let median = means.expr().median(0)?;
    // A burst covers a cell, and a stray photon does not.
    let mut excess = (means - &median).eval()?.pad(&[(1, 1); 2], Border::Edge)?;
    for axis in [1, 2] {
        let part = |first: usize| excess.slice(axis, first..first + means.shape()[axis as usize]);
        excess = (part(0)? + part(1)? + part(2)?).eval()?;
    }
    let limit = excess.expr().norm(..)? * (BURST / (excess.len() as f32).sqrt());
    excess.expr().abs().greater(limit).select(median, means).mean(0)
}
