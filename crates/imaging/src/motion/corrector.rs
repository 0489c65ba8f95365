//! The last pass over a movie: shifts each chunk, and keeps the mean images.

use gridwave::{Array, Result};

use super::estimate::Estimator;
use super::frames::{Format, Frames};
use super::grid::Grid;
use super::mean::Mean;
use super::quality::Correlator;
use super::warp::Warp;
use super::{Fill, MotionOptions};
use crate::checks::{invalid, require_same_device};

/// The mean images of a movie, whose [`crispness`](super::crispness) shows what a correction gained.
/// Each pixel is the mean over the frames that have it, and NaN if none does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// Of the frames as they were.
    pub mean_before: Array<f32>,
    /// Of the corrected frames.
    pub mean_after: Array<f32>,
}

/// Where the shifts come from.
#[derive(Clone, Copy)]
pub(super) enum Shifts<'a> {
    /// They are found against this template, which has no gaps.
    Against(&'a Array<f32>),
    Stored(&'a Array<f32>),
}

enum Origin {
    Found(Box<(Estimator, Correlator)>),
    Stored(Array<f32>),
}

/// The results of one chunk.
pub(super) struct Done {
    pub frames: Array<f32>,
    pub shifts: Array<f32>,
    /// Stored shifts have no template, and so none of these.
    pub correlations: Option<Array<f32>>,
}

pub(super) struct Corrector {
    origin: Origin,
    warp: Warp,
    leaves_gaps: bool,
    before: Mean,
    after: Mean,
}

impl Corrector {
    pub fn new(format: &Format, shifts: Shifts<'_>, options: &MotionOptions) -> Result<Self> {
        let mut grid = options.grid(format.frame)?;
        let origin = match shifts {
            Shifts::Against(template) => {
                let estimator = Estimator::new(format, template, grid, options)?;
                Origin::Found(Box::new((estimator, Correlator::new(template)?)))
            }
            Shifts::Stored(shifts) => {
                grid = grid_of(shifts, grid, format)?;
                Origin::Stored(shifts.clone())
            }
        };
        Ok(Self {
            origin,
            warp: Warp::new(grid, options.fill, &format.device)?,
            leaves_gaps: format.may_have_gaps || options.fill == Fill::Nan,
            before: Mean::default(),
            after: Mean::default(),
        })
    }

    pub fn process(&mut self, chunk: &Frames) -> Result<Done> {
        self.before.add(&chunk.pixels, chunk.may_have_gaps)?;
        let (shifts, correlator) = match &self.origin {
            Origin::Found(found) => (found.0.shifts(&chunk.filled()?)?, Some(&found.1)),
            Origin::Stored(shifts) => (shifts.slice(0, chunk.range.clone())?, None),
        };
        let frames = self.warp.apply(&chunk.pixels, &shifts)?;
        self.after.add(&frames, self.leaves_gaps)?;
        let correlations = correlator.map(|with| with.correlations(&frames, self.leaves_gaps));
        Ok(Done { frames, shifts, correlations: correlations.transpose()? })
    }

    pub fn summary(&self) -> Result<Summary> {
        Ok(Summary {
            mean_before: self.before.image().eval()?,
            mean_after: self.after.image().eval()?,
        })
    }
}

/// The patches that stored `shifts` belong to, if they suit the movie: `grid`, or the whole frame.
fn grid_of(shifts: &Array<f32>, grid: Grid, format: &Format) -> Result<Grid> {
    require_same_device(("the shifts are", shifts.device()), ("the movie is", &format.device))?;
    let shape = |grid: &Grid| [format.count, grid.counts()[0], grid.counts()[1], 2];
    let fitting =
        [grid, Grid::whole(format.frame)].into_iter().find(|g| shifts.shape() == shape(g));
    let fitting = fitting.ok_or_else(|| {
        invalid(format!(
            "the shifts have shape {:?} but this movie needs {:?}; use the strides and overlaps \
             that they were found with",
            shifts.shape(),
            shape(&grid)
        ))
    })?;
    let is_bad = (!shifts.expr().is_finite()).cast::<i32>().max(&[1, 2, 3])?.to_vec()?;
    match is_bad.iter().position(|&is_bad| is_bad == 1) {
        Some(frame) => Err(invalid(format!("a shift of frame {frame} is not finite; correct it"))),
        None => Ok(fitting),
    }
}
