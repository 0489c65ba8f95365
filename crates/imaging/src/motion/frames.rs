//! Movies, whether they are on a device or still to be read, as chunks of `f32` frames.

use std::any::TypeId;
use std::ops::Range;

use gridwave::{Array, Device, Element, Error, Expr, Result};

use crate::checks::invalid;

/// The two axes of an image, which are the last of any array here.
pub(super) const IMAGE: &[isize] = &[-2, -1];

/// What is known of a movie before it is read.
#[derive(Clone)]
pub(super) struct Format {
    pub count: usize,
    pub frame: [usize; 2],
    pub device: Device,
    /// Whether its type can hold NaN.
    pub may_have_gaps: bool,
}

impl Format {
    pub fn new<T: Element>(shape: &[usize], device: &Device) -> Result<Self> {
        let &[count @ (1..), rows @ (1..), columns @ (1..)] = shape else {
            return Err(invalid(format!(
                "the movie has shape {shape:?}; use [frames, rows, columns], with none of them 0"
            )));
        };
        // Broadcasting checks that the size does not overflow, and allocates nothing.
        Array::<u8>::zeros(&[], &Device::cpu())?.broadcast_to(shape)?;
        let may_have_gaps = [TypeId::of::<f32>(), TypeId::of::<f64>()].contains(&TypeId::of::<T>());
        Ok(Self { count, frame: [rows, columns], device: device.clone(), may_have_gaps })
    }

    pub fn shape(&self) -> [usize; 3] {
        [self.count, self.frame[0], self.frame[1]]
    }

    /// The movie's frames, in runs of `len`.
    pub fn chunks(&self, len: usize) -> impl Iterator<Item = Range<usize>> + Send + use<> {
        let count = self.count;
        (0..count).step_by(len).map(move |first| first..count.min(first.saturating_add(len)))
    }
}

/// Some consecutive frames of a movie.
pub(super) struct Frames {
    pub range: Range<usize>,
    pub pixels: Array<f32>,
    pub may_have_gaps: bool,
}

impl Frames {
    pub fn new(range: Range<usize>, pixels: &Expr<f32>, format: &Format) -> Result<Self> {
        Ok(Self { range, pixels: pixels.eval()?, may_have_gaps: format.may_have_gaps })
    }

    /// The pixels, with their frame's mean in place of missing ones.
    pub fn filled(&self) -> Result<Array<f32>> {
        if self.may_have_gaps { fill_gaps(&self.pixels) } else { Ok(self.pixels.clone()) }
    }
}

/// The images with their own means, or else zeros, in place of NaN and infinite pixels.
pub(super) fn fill_gaps(images: &Array<f32>) -> Result<Array<f32>> {
    let exists = images.expr().is_finite();
    let means = per_image(&exists.select(images, f32::NAN).nan_mean(IMAGE)?)?;
    exists.select(images, means.is_finite().select(&means, 0.0).eval()?).eval()
}

/// A value for each image, with the two axes that let it broadcast over the pixels.
pub(super) fn per_image(values: &Array<f32>) -> Result<Expr<f32>> {
    Ok(values.insert_axis(-1)?.insert_axis(-1)?.expr())
}

/// A movie that can be gone through any number of times.
pub(super) trait Movie {
    type Error: From<Error>;

    fn format(&self) -> &Format;

    /// Every `step`-th frame before `end`.
    fn sample(&mut self, end: usize, step: usize) -> Result<Array<f32>, Self::Error>;

    /// Hands all frames to `work` in order, `chunk` of them at a time.
    fn visit(
        &mut self,
        chunk: usize,
        work: &mut dyn FnMut(Frames) -> Result<()>,
    ) -> Result<(), Self::Error>;
}

type Select<'a> = dyn Fn(Range<usize>, usize) -> Result<Expr<f32>> + 'a;

/// A movie that is on its device.
pub(super) struct Resident<'a> {
    format: Format,
    /// Gives every so many frames of a range.
    select: Box<Select<'a>>,
}

impl<'a> Resident<'a> {
    pub fn new<T: Element>(movie: &'a Array<T>) -> Result<Self> {
        let select = |range, step: usize| {
            Ok(movie.slice(0, range)?.step_by(0, step as isize)?.expr().cast())
        };
        Ok(Self {
            format: Format::new::<T>(movie.shape(), movie.device())?,
            select: Box::new(select),
        })
    }

    /// The same movie, which is known to have no gaps unless it `may`.
    pub fn with_gaps(mut self, may: bool) -> Self {
        self.format.may_have_gaps = may;
        self
    }
}

impl Movie for Resident<'_> {
    type Error = Error;

    fn format(&self) -> &Format {
        &self.format
    }

    fn sample(&mut self, end: usize, step: usize) -> Result<Array<f32>> {
        (self.select)(0..end, step)?.eval()
    }

    fn visit(&mut self, chunk: usize, work: &mut dyn FnMut(Frames) -> Result<()>) -> Result<()> {
        self.format.chunks(chunk).try_for_each(|range| {
            work(Frames::new(range.clone(), &(self.select)(range, 1)?, &self.format)?)
        })
    }
}
