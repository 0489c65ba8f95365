//! Scans of an image that changes in time, as a sum of a few images with known courses.

use gridwave::{Array, Complex, Expr, Real, Result};

use super::Sense;
use super::coils::coil_axis;
use super::frames::{leading, moved_back};
use super::toeplitz::{Matrix, Toeplitz, parts};
use crate::checks::{during, invalid, require_same_device};

/// The memory for the samples and the coil images of the vectors that are transformed together, unless
/// one needs more.
const GROUP_BYTES: usize = 1 << 30;
/// The most of those, which one kernel adds up.
const MOST_TOGETHER: usize = 8;
/// A basis counts as real if its products are so, within this many roundings.
const REAL_ROUNDINGS: f64 = 4.0;

/// The operator from the coefficients of a temporal subspace to the samples of a [`Sense`].
///
/// The scan's samples are those of one time after another, with as many for each. At the time `t` it
/// sees the image `sum_v basis[v, t] coefficients[v]`. A call takes one NUFFT for each vector and coil,
/// however many times there are. It is cheap to clone.
///
/// ```
/// # use gridwave::nufft::NufftOptions;
/// # use gridwave::{Array, Complex, Device};
/// # use gridwave_imaging::mri::{Sense, Subspace, Trajectory};
/// # let cpu = Device::cpu();
/// // The centre of k-space, at each of three times.
/// let k = Array::<f64>::zeros(&[3], &cpu)?;
/// let maps = Array::full(&[1, 4], Complex::ONE, &cpu)?;
/// let sense = Sense::new(&Trajectory::new([&k], &[4], &NufftOptions::new())?, &maps)?;
/// let basis = Array::from_slice(&[1.0, 1.0, 1.0, 0.0, 1.0, 2.0], &[2, 3], &cpu)?;
/// let subspace = Subspace::new(&sense, &basis.expr().cast().eval()?)?;
///
/// let coefficients = Array::full(&[2, 4], Complex::ONE, &cpu)?;
/// let samples = subspace.forward(&coefficients)?;
/// assert!((samples.to_vec()?[2] - 12.0).norm() < 1e-4);
/// for normal in [subspace.normal(&coefficients)?, subspace.toeplitz()?.normal(&coefficients)?] {
///     assert!((normal - subspace.adjoint(&samples)?).abs().max(..)?.item()? < 1e-3);
/// }
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct Subspace<T: Real> {
    pub(super) sense: Sense<T>,
    /// For each vector, the factors of the samples as a table. One of its two axes has the length 1.
    basis: Array<Complex<T>>,
    /// The whole shape of that table.
    table: [usize; 2],
}

impl<T: Real> Subspace<T> {
    /// For a `basis` of shape `[vectors, times]`. Where the samples are in no such order, give it a column
    /// for each.
    pub fn new(sense: &Sense<T>, basis: &Array<Complex<T>>) -> Result<Self> {
        during("subspace.new", || {
            require_same_device(
                ("the basis is", basis.device()),
                ("the trajectory is", sense.trajectory.device()),
            )?;
            let count = sense.trajectory.sample_count();
            match *basis.shape() {
                [vectors, times] if vectors * times > 0 && count.is_multiple_of(times) => {
                    Ok(Self::of_table(sense, basis.insert_axis(-1)?, [times, count / times]))
                }
                ref shape => Err(invalid(format!(
                    "the basis has shape {shape:?} for {count} samples; give it the shape [vectors, times], \
                     with as many samples at each time"
                ))),
            }
        })
    }

    pub(super) fn of_table(sense: &Sense<T>, basis: Array<Complex<T>>, table: [usize; 2]) -> Self {
        Self { sense: sense.clone(), basis, table }
    }

    /// `A x`, from `coefficients` of shape `[frames.., vectors, pixels..]` to the scan's samples.
    pub fn forward(&self, coefficients: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        during("subspace.forward", || {
            let (coils, axis) = (&self.sense.coils, coil_axis(&self.sense.coils.image_shape));
            let item = [&[self.vectors()], &coils.image_shape[..]].concat();
            let frames =
                coils.frames.with("coefficients", coefficients, ("vectors and pixels", &item))?;
            let vectors = leading(coefficients, axis, frames.of(&item).len())?;
            let table = frames.of(&[coils.count, self.table[0], self.table[1]]);
            let mut total: Option<Array<Complex<T>>> = None;
            for group in self.groups(&frames.shape) {
                let seen = self.sense.forward(&vectors.slice(0, group.clone())?)?;
                let terms = group.enumerate().map(|(own, vector)| {
                    Ok(seen.index_axis(0, own)?.reshape(&table)?
                        * self.basis.index_axis(0, vector)?)
                });
                let sum = terms
                    .reduce(|sum: Result<_>, term| Ok(sum? + term?))
                    .expect("no group is empty")?;
                match &mut total {
                    Some(total) => total.update(|total| total + sum)?,
                    None => total = Some(sum.eval()?),
                }
            }
            let shape = frames.of(&[coils.count, self.sense.trajectory.sample_count()]);
            total.expect("there is a vector").reshape(&shape)
        })
    }

    /// `A^H W y`, from `samples` of shape `[frames.., coils, samples]`.
    pub fn adjoint(&self, samples: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        during("subspace.adjoint", || {
            let (coils, axis) = (&self.sense.coils, coil_axis(&self.sense.coils.image_shape));
            let item = [coils.count, self.sense.trajectory.sample_count()];
            let frames = coils.frames.with("samples", samples, ("coils and samples", &item))?;
            let table = frames.of(&[coils.count, self.table[0], self.table[1]]);
            let samples = samples.broadcast_to(&frames.of(&item))?.reshape(&table)?;
            let basis = leading(&self.basis, -3, table.len() + 1)?;
            let shape = frames.of(&[&[self.vectors()], &coils.image_shape[..]].concat());
            let mut coefficients = Array::zeros(&shape, samples.device())?;
            for group in self.groups(&frames.shape) {
                let weighted = (basis.slice(0, group.clone())?.expr().conj() * &samples).eval()?;
                let images = self.sense.adjoint(
                    &weighted.reshape(&[&[group.len()], &frames.of(&item)[..]].concat())?,
                )?;
                coefficients.slice_mut(axis, group)?.assign(moved_back(&images, axis)?)?;
            }
            Ok(coefficients)
        })
    }

    /// `A^H W A x`, by NUFFTs.
    pub fn normal(&self, coefficients: &Array<Complex<T>>) -> Result<Array<Complex<T>>> {
        during("subspace.normal", || {
            coefficients.device().compiling_together(|| self.adjoint(&self.forward(coefficients)?))
        })
    }

    /// The normal operator as a convolution, with a matrix between the vectors at each frequency.
    pub fn toeplitz(&self) -> Result<Toeplitz<T>> {
        during("subspace.toeplitz", || {
            let (response, matrix) = self.response()?;
            Ok(self.with_response(response, matrix))
        })
    }

    pub(crate) fn with_response(&self, response: Array<T>, matrix: Matrix) -> Toeplitz<T> {
        Toeplitz::new(self.sense.coils.clone(), response, Some(matrix))
    }

    /// It has the axes of [`Trajectory::response`](super::Trajectory::response), and two of vectors before
    /// the frequencies.
    pub(crate) fn response(&self) -> Result<(Array<T>, Matrix)> {
        let (trajectory, vectors) = (&self.sense.trajectory, self.vectors());
        let products = self.basis.insert_axis(1)?.expr().conj() * &self.basis;
        let [imaginary, whole] =
            [products.im().abs(), products.abs()].map(|own| own.max(..)?.item());
        let is_real = imaginary? <= whole? * T::epsilon() * T::from_f64(REAL_ROUNDINGS);

        let (weights, lengths) = (self.sense.weights()?, trajectory.padded_shape()?);
        let (items, axis) = (&weights.shape()[..weights.shape().len() - 1], coil_axis(&lengths));
        let table = weights.reshape(&[items, &self.table].concat())?;
        let mut matrix: Option<Array<T>> = None;
        for (row, column) in
            (0..vectors).flat_map(|row| (0..vectors).map(move |column| (row, column)))
        {
            if is_real && column < row {
                continue;
            }
            let product =
                self.basis.index_axis(0, row)?.expr().conj() * self.basis.index_axis(0, column)?;
            let own: Expr<T> = if is_real { product.re() } else { product.re() + product.im() };
            let entry = trajectory.response(&(own * &table).eval()?.reshape(weights.shape())?)?;
            let shape =
                [&entry.shape()[..entry.shape().len() - lengths.len()], &[vectors; 2], &lengths]
                    .concat();
            let (matrix, entry) = (
                match &mut matrix {
                    Some(matrix) => matrix,
                    None => matrix.insert(Array::zeros(&shape, entry.device())?),
                },
                entry.insert_axis(axis)?.insert_axis(axis)?,
            );
            for (row, column) in
                [(row, column), (column, row)].into_iter().take(1 + usize::from(is_real))
            {
                matrix
                    .slice_mut(axis - 1, row..=row)?
                    .slice_mut(axis, column..=column)?
                    .assign(&entry)?;
            }
        }
        Ok((
            matrix.expect("there is a vector"),
            if is_real { Matrix::Symmetric } else { Matrix::Hermitian },
        ))
    }

    pub(super) fn vectors(&self) -> usize {
        self.basis.shape()[0]
    }

    /// The vectors that are transformed together, for these `frames`.
    fn groups(&self, frames: &[usize]) -> impl Iterator<Item = std::ops::Range<usize>> + use<T> {
        let coils = &self.sense.coils;
        let item =
            self.sense.trajectory.sample_count() + coils.image_shape.iter().product::<usize>();
        let bytes = frames.iter().product::<usize>() * coils.count * item * size_of::<Complex<T>>();
        parts(self.vectors(), (GROUP_BYTES / bytes.max(1)).min(MOST_TOGETHER))
    }
}
