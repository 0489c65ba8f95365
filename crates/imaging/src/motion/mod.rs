//! Rigid and piecewise-rigid motion correction of movies, after NoRMCorre (Pnevmatikakis and
//! Giovannucci, 2017) and with CaImAn's signs.
//!
//! A rigid pass builds a template. Each frame is then sought on it at any distance, and matched
//! with it in overlapping patches, whose shifts are interpolated to a field for one bicubic warp.
//! The filters are learnt from the template, so dim frames and uneven backgrounds need no options.
//!
//! A movie has the shape `[frames, rows, columns]` and any real or integer type. Results are `f32`.
//! Shifts are `(row, column)` pairs in pixels, and are the correction: minus the displacement. NaN
//! and infinite pixels count as missing.
//!
//! The functions here take a movie that is on its device. A [`Stream`] takes one of any length.

mod band;
mod binning;
mod coarse;
mod corrector;
mod cutter;
mod estimate;
mod frames;
mod grid;
mod images;
mod kernels;
mod matcher;
mod mean;
mod odds;
mod options;
mod overlap;
mod pattern;
mod peaks;
mod quality;
mod seed;
#[doc(hidden)]
pub mod steps;
mod stream;
mod tables;
mod taper;
mod template;
mod units;
mod warp;

use gridwave::dynamic::Tensor;
use gridwave::{Array, Element, Result};

use self::corrector::{Corrector, Report, Shifts};
use self::frames::{Movie, Resident};
use crate::checks::during;
pub use corrector::Summary;
pub use options::{Fill, MotionOptions};
pub use quality::crispness;
pub use stream::{Chunk, Stream};

/// A corrected movie, and what was found on the way. All are on the movie's device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Corrected {
    /// In the movie's shape.
    pub frames: Array<f32>,
    /// Of the shape `[frames, rows of patches, columns of patches, 2]`. Each includes its frame's
    /// rigid shift.
    pub shifts: Array<f32>,
    /// The image that the frames were matched with.
    pub template: Array<f32>,
    /// Pearson's correlation of each corrected frame with the template, or 0 if either is constant.
    pub correlations: Array<f32>,
    /// For each frame, whether a limit cut its shift or a patch's short, so that it is not fully
    /// corrected. The limits are [`max_shift`](MotionOptions::max_shift) and
    /// [`max_deviation`](MotionOptions::max_deviation).
    pub at_limit: Array<bool>,
    /// For each frame, whether no shift matched it with the template better than chance would, as
    /// when it is blank. Such a frame is not moved.
    pub unmatched: Array<bool>,
    /// As [`Summary::mean_before`].
    pub mean_before: Array<f32>,
    /// As [`Summary::mean_after`].
    pub mean_after: Array<f32>,
}

/// Corrects the motion in `frames`.
///
/// ```
/// use gridwave::{Array, Device};
/// use gridwave_imaging::motion::{MotionOptions, correct};
///
/// // One bright pixel, which lies a row lower in the second frame.
/// let mut pixels = [0_u16; 2 * 16 * 16];
/// (pixels[5 * 16 + 9], pixels[256 + 6 * 16 + 9]) = (1000, 1000);
/// let movie = Array::from_slice(&pixels, &[2, 16, 16], &Device::cpu())?;
/// let first = movie.index_axis(0, 0)?.expr().cast().eval()?;
/// let corrected = correct(&movie, &MotionOptions::new().template(&first))?;
/// assert_eq!(corrected.shifts.to_vec()?, [0.0, 0.0, -1.0, 0.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn correct<T: Element>(frames: &Array<T>, options: &MotionOptions) -> Result<Corrected> {
    correct_tensor(&frames.clone().into(), options)
}

/// The template that [`correct`] would use: the options' own, or else that of the rigid pass.
///
/// ```
/// # use gridwave::{Array, Device};
/// # use gridwave_imaging::motion::{MotionOptions, template};
/// # let cpu = Device::cpu();
/// let still = Array::<f32>::arange(0.0, 256.0, 1.0, &cpu)?.expr().powi(2).sin().eval()?;
/// let movie = still.reshape(&[16, 16])?.broadcast_to(&[5, 16, 16])?;
/// let image = template(&movie, &MotionOptions::new())?;
/// assert!((image.reshape(&[256])? - still).abs().max(0)?.item()? < 1e-4);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn template<T: Element>(frames: &Array<T>, options: &MotionOptions) -> Result<Array<f32>> {
    template_of_tensor(&frames.clone().into(), options)
}

/// Warps `frames` by the `shifts` of another channel, which were found with the same patch options.
/// Rigid shifts, of the shape `[frames, 1, 1, 2]`, suit any options.
///
/// ```
/// # use gridwave::{Array, Device};
/// # use gridwave_imaging::motion::{MotionOptions, apply_shifts};
/// # let cpu = Device::cpu();
/// let frame = Array::from_slice(&[10_u8, 20, 30], &[1, 1, 3], &cpu)?;
/// let to_the_right = Array::from_slice(&[0.0, 1.0], &[1, 1, 1, 2], &cpu)?;
/// let moved = apply_shifts(&frame, &to_the_right, &MotionOptions::new())?;
/// assert_eq!(moved.to_vec()?, [10.0, 10.0, 20.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
pub fn apply_shifts<T: Element>(
    frames: &Array<T>,
    shifts: &Array<f32>,
    options: &MotionOptions,
) -> Result<Array<f32>> {
    shift_tensor(&frames.clone().into(), shifts, options)
}

/// [`correct`] for frames of any type.
#[doc(hidden)]
pub fn correct_tensor(frames: &Tensor, options: &MotionOptions) -> Result<Corrected> {
    during("motion.correct", || {
        frames
            .device()
            .compiling_together(|| correct_resident(&mut Resident::new(frames)?, options))
    })
}

/// Likewise, [`template`].
#[doc(hidden)]
pub fn template_of_tensor(frames: &Tensor, options: &MotionOptions) -> Result<Array<f32>> {
    during("motion.template", || Ok(template::build(&mut Resident::new(frames)?, options)?.image))
}

/// Likewise, [`apply_shifts`].
#[doc(hidden)]
pub fn shift_tensor(
    frames: &Tensor,
    shifts: &Array<f32>,
    options: &MotionOptions,
) -> Result<Array<f32>> {
    during("motion.apply_shifts", || {
        let mut movie = Resident::new(frames)?;
        frames
            .device()
            .compiling_together(|| Ok(gather(&mut movie, Shifts::Stored(shifts), options)?.frames))
    })
}

fn correct_resident(movie: &mut Resident<'_>, options: &MotionOptions) -> Result<Corrected> {
    let template = template::build(movie, options)?;
    let Gathered { frames, shifts, reports, corrector } =
        gather(movie, Shifts::Against(&template), options)?;
    let Summary { mean_before, mean_after, .. } = corrector.summary()?;
    Ok(Corrected {
        frames,
        shifts: Array::concatenate(shifts, 0)?,
        template: template.image,
        correlations: Array::concatenate(reports.iter().map(|of| &of.correlations), 0)?,
        at_limit: Array::concatenate(reports.iter().map(|of| &of.at_limit), 0)?,
        unmatched: Array::concatenate(reports.iter().map(|of| &of.unmatched), 0)?,
        mean_before,
        mean_after,
    })
}

/// The results of every chunk.
struct Gathered {
    frames: Array<f32>,
    shifts: Vec<Array<f32>>,
    reports: Vec<Report>,
    corrector: Corrector,
}

fn gather(movie: &mut Resident<'_>, by: Shifts<'_>, options: &MotionOptions) -> Result<Gathered> {
    let format = movie.format().clone();
    let mut corrector = Corrector::new(&format, by, options)?;
    let mut frames = Array::zeros(&format.shape(), &format.device)?;
    let (mut shifts, mut reports) = (Vec::new(), Vec::new());
    movie.visit(options.chunk(&format)?, 1, &mut |range, chunk| {
        let done = corrector.process(range.clone(), &chunk)?;
        shifts.push(done.shifts);
        reports.extend(done.report);
        frames.slice_mut(0, range)?.assign(done.frames)
    })?;
    Ok(Gathered { frames, shifts, reports, corrector })
}
