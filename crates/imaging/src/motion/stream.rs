//! Movies of any length, which are read and written a chunk at a time.

use std::fmt;
use std::ops::Range;

use gridwave::dynamic::types::dtype_of;
use gridwave::dynamic::{DType, Tensor};
use gridwave::{Array, Device, Element, Error, Result};

use super::corrector::{Corrector, Done, Shifts};
use super::frames::{Format, Frames, Movie, picked};
use super::overlap::overlap;
use super::{MotionOptions, Summary, template};
use crate::checks::host_buffer;

type Read<'a, T, E> = dyn FnMut(usize, &mut [T]) -> Result<(), E> + Send + 'a;

/// A movie with pixels of the type `T` that is read a chunk at a time, so that memory does not grow
/// with its length. Reading, computing and writing overlap, each on a thread of its own, unless
/// a [limit](gridwave::threads) leaves too few.
///
/// `E` is the caller's error. Returning one from either callback stops the job.
///
/// ```
/// use gridwave::Device;
/// use gridwave_imaging::motion::{MotionOptions, Stream};
///
/// let recording: Vec<u16> = (0..10 * 32 * 32).map(|i| (i * i % 1024 % 97) as u16).collect();
/// let mut stream = Stream::new([10, 32, 32], &Device::cpu(), |first, pixels: &mut [u16]| {
///     pixels.copy_from_slice(&recording[first * 32 * 32..][..pixels.len()]);
///     Ok::<(), gridwave::Error>(())
/// });
/// let mut correlations = Vec::new();
/// stream.correct(&MotionOptions::new(), |chunk| {
///     correlations.extend_from_slice(chunk.correlations);
///     Ok(())
/// })?;
/// assert!(correlations.len() == 10 && correlations.iter().all(|&r| r > 0.999));
/// # gridwave::Result::<()>::Ok(())
/// ```
pub struct Stream<'a, T, E> {
    shape: [usize; 3],
    /// That of `T`, unless `T` stands for its bytes.
    dtype: DType,
    device: Device,
    read: Box<Read<'a, T, E>>,
}

/// The results for some consecutive frames, in C order. Chunks arrive in order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Chunk<'a> {
    /// The number of the first frame.
    pub first: usize,
    /// Of the shape `[frames, rows, columns]`.
    pub frames: &'a [f32],
    /// Of the shape `[frames, rows of patches, columns of patches, 2]`.
    pub shifts: &'a [f32],
    /// One for each frame, or none if the shifts were given.
    pub correlations: &'a [f32],
    /// As [`Corrected::at_limit`](super::Corrected::at_limit), or none if the shifts were given.
    pub at_limit: &'a [bool],
    /// As [`Corrected::unmatched`](super::Corrected::unmatched), or none if the shifts were given.
    pub unmatched: &'a [bool],
}

impl<'a, T: Element, E: From<Error> + Send> Stream<'a, T, E> {
    /// A movie of the shape `[frames, rows, columns]`, to be worked on by `device`.
    ///
    /// `read(first, pixels)` fills `pixels` with whole frames, from frame `first` on. To build a
    /// template it is asked for a sample of single frames, and then for the whole movie in order.
    /// Each further pass asks for the whole movie again.
    pub fn new(
        shape: [usize; 3],
        device: &Device,
        read: impl FnMut(usize, &mut [T]) -> Result<(), E> + Send + 'a,
    ) -> Self {
        Self { shape, dtype: dtype_of::<T>(), device: device.clone(), read: Box::new(read) }
    }

    /// As [`template`](super::template()).
    ///
    /// ```
    /// # use gridwave::{Device, Error};
    /// # use gridwave_imaging::motion::{MotionOptions, Stream};
    /// # let cpu = Device::cpu();
    /// let mut stream = Stream::new([4, 8, 8], &cpu, |_first, pixels: &mut [u8]| {
    ///     pixels.fill(7);
    ///     Ok::<(), Error>(())
    /// });
    /// assert_eq!(stream.template(&MotionOptions::new())?.to_vec()?, [7.0; 64]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn template(&mut self, options: &MotionOptions) -> Result<Array<f32>, E> {
        self.job("motion.template", |movie| Ok(template::build(movie, options)?.image))
    }

    /// As [`correct`](super::correct), with each chunk of results handed to `write`.
    pub fn correct(
        &mut self,
        options: &MotionOptions,
        mut write: impl FnMut(Chunk<'_>) -> Result<(), E> + Send,
    ) -> Result<Summary, E> {
        self.job("motion.correct", |movie| {
            let template = template::build(movie, options)?;
            movie.shift(Shifts::Against(&template), options, &mut write)
        })
    }

    /// As [`apply_shifts`](super::apply_shifts), with each chunk of results handed to `write`.
    ///
    /// ```
    /// # use gridwave::{Array, Device, Error};
    /// # use gridwave_imaging::motion::{MotionOptions, Stream};
    /// # let cpu = Device::cpu();
    /// let mut stream = Stream::new([4, 8, 8], &cpu, |_first, pixels: &mut [u8]| {
    ///     pixels.fill(7);
    ///     Ok::<(), Error>(())
    /// });
    /// let (shifts, mut written) = (Array::full(&[4, 1, 1, 2], 1.0, &cpu)?, Vec::new());
    /// stream.apply_shifts(&shifts, &MotionOptions::new(), |chunk| {
    ///     written.extend_from_slice(chunk.frames);
    ///     Ok(())
    /// })?;
    /// assert_eq!(written, [7.0; 4 * 64]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn apply_shifts(
        &mut self,
        shifts: &Array<f32>,
        options: &MotionOptions,
        mut write: impl FnMut(Chunk<'_>) -> Result<(), E> + Send,
    ) -> Result<Summary, E> {
        self.job("motion.apply_shifts", |movie| {
            movie.shift(Shifts::Stored(shifts), options, &mut write)
        })
    }

    fn job<R>(
        &mut self,
        operation: &'static str,
        job: impl FnOnce(&mut Remote<'_, E>) -> Result<R, Failure<E>>,
    ) -> Result<R, E> {
        let Self { shape: shape @ [_, rows, columns], dtype, ref device, ref mut read } = *self;
        let outcome = Format::new(&shape, dtype, device).map_err(Failure::Own).and_then(|format| {
            let (mut pixels, each) = (Vec::<T>::new(), dtype.size() / size_of::<T>());
            let mut upload = |frames: Range<usize>, step: usize| {
                let (area, wanted) = (rows * columns * each, picked(&frames, step));
                let room = fitted(&mut pixels, frames.len() * area + each - 1)?;
                let skipped = room.as_ptr().addr().wrapping_neg() % each;
                let part = &mut room[skipped..][..frames.len() * area];
                read(frames.start, part).map_err(Failure::Callers)?;
                for (place, number) in wanted.clone().enumerate().filter(|_| step > 1) {
                    let first = (number * step - frames.start) * area;
                    part.copy_within(first..first + area, place * area);
                }
                let bytes = bytemuck::cast_slice(&part[..wanted.len() * area]);
                let frames =
                    Tensor::from_bytes(bytes, dtype, &[wanted.len(), rows, columns], device)?;
                Ok(Frames::new(&frames, &format)?)
            };
            job(&mut Remote { format: format.clone(), upload: &mut upload })
        });
        outcome.map_err(|failure| match failure {
            Failure::Own(error) => error.during(operation).into(),
            Failure::Callers(error) => error,
        })
    }
}

#[doc(hidden)]
impl<E> Stream<'_, u8, E> {
    /// The stream whose `read` fills in the aligned bytes of pixels of `dtype`.
    pub fn of_type(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }
}

impl<T, E> fmt::Debug for Stream<'_, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({:?} for {})", self.shape, self.device)
    }
}

enum Failure<E> {
    Own(Error),
    Callers(E),
}

impl<E> From<Error> for Failure<E> {
    fn from(error: Error) -> Self {
        Self::Own(error)
    }
}

/// Reads a range of frames, and gives those whose numbers a step divides.
type Upload<'a, E> = dyn FnMut(Range<usize>, usize) -> Result<Frames, Failure<E>> + Send + 'a;

/// A movie that is not on its device.
struct Remote<'a, E> {
    format: Format,
    upload: &'a mut Upload<'a, E>,
}

impl<E: Send> Remote<'_, E> {
    fn shift(
        &mut self,
        shifts: Shifts<'_>,
        options: &MotionOptions,
        write: &mut (dyn FnMut(Chunk<'_>) -> Result<(), E> + Send),
    ) -> Result<Summary, Failure<E>> {
        let device = self.format.device.clone();
        let mut corrector =
            device.compiling_together(|| Corrector::new(&self.format, shifts, options))?;
        let [mut frames, mut shifts, mut correlations] = [const { Vec::new() }; 3];
        let [mut at_limit, mut unmatched] = [const { Vec::new() }; 2];
        let (mut frames_at_limit, mut frames_unmatched) = (0, 0);
        let deliver = |(first, done): (usize, Done)| {
            let report = done.report.as_ref();
            let chunk = Chunk {
                first,
                frames: download(Some(&done.frames), &mut frames)?,
                shifts: download(Some(&done.shifts), &mut shifts)?,
                correlations: download(report.map(|of| &of.correlations), &mut correlations)?,
                at_limit: download(report.map(|of| &of.at_limit), &mut at_limit)?,
                unmatched: download(report.map(|of| &of.unmatched), &mut unmatched)?,
            };
            frames_at_limit += chunk.at_limit.iter().filter(|&&is| is).count();
            frames_unmatched += chunk.unmatched.iter().filter(|&&is| is).count();
            write(chunk).map_err(Failure::Callers)
        };
        let process = |range: Range<usize>, chunk| {
            Ok((range.start, device.compiling_together(|| corrector.process(range, &chunk))?))
        };
        self.pass(options.chunk(&self.format)?, 1, process, deliver)?;
        Ok(Summary { frames_at_limit, frames_unmatched, ..corrector.summary()? })
    }

    fn pass<R: Send>(
        &mut self,
        chunk: usize,
        step: usize,
        mut compute: impl FnMut(Range<usize>, Frames) -> Result<R>,
        write: impl FnMut(R) -> Result<(), Failure<E>> + Send,
    ) -> Result<(), Failure<E>> {
        let Self { format, upload } = self;
        let uploads =
            format.chunks(chunk).map(|range| Ok((picked(&range, step), upload(range, step)?)));
        let compute = |(range, frames)| compute(range, frames);
        overlap(&format.device, uploads, compute, write)
    }
}

impl<E: Send> Movie for Remote<'_, E> {
    type Error = Failure<E>;

    fn format(&self) -> &Format {
        &self.format
    }

    fn sample(&mut self, end: usize, step: usize) -> Result<Frames, Failure<E>> {
        let frames = (0..end).step_by(step).map(|frame| (self.upload)(frame..frame + 1, 1));
        Ok(Frames::concatenate(&frames.collect::<Result<Vec<_>, _>>()?, &self.format)?)
    }

    fn visit(
        &mut self,
        chunk: usize,
        step: usize,
        work: &mut dyn FnMut(Range<usize>, Frames) -> Result<()>,
    ) -> Result<(), Failure<E>> {
        let work = |range: Range<usize>, frames| match range.is_empty() {
            true => Ok(()),
            false => work(range, frames),
        };
        self.pass(chunk, step, work, Ok)
    }
}

fn download<'a, T: Element>(array: Option<&Array<T>>, buffer: &'a mut Vec<T>) -> Result<&'a [T]> {
    let Some(array) = array else { return Ok(&[]) };
    let values = fitted(buffer, array.len())?;
    array.copy_to_slice(values)?;
    Ok(values)
}

/// The first `len` values of a buffer that is reused.
fn fitted<T: Element>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    if buffer.len() < len {
        *buffer = host_buffer(len)?;
    }
    Ok(&mut buffer[..len])
}
