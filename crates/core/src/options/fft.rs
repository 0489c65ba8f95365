//! The options of a transform, and what they mean for a given shape.

use gridwave_hal::Shape;
use smallvec::SmallVec;

use crate::error::require;
use crate::shape::Axes;
use crate::{IntoAxes, Result};

/// How a transform of `n` values and its inverse share the factor `1 / n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse is divided by `n`.
    #[default]
    Backward,
    /// Both are divided by `sqrt(n)`.
    Ortho,
    /// The forward transform is divided by `n`.
    Forward,
}

/// The part of a convolution or correlation to keep, for inputs of lengths `n` and `m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConvolveMode {
    /// All `n + m - 1` values.
    Full,
    /// The middle `n` values: the length of the first input.
    Same,
    /// The `|n - m| + 1` values that no padding reaches. One input must be at least as long as the
    /// other on every axis.
    Valid,
}

/// The type of a cosine or sine transform, which says where its input and its result are symmetric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, clippy::upper_case_acronyms)]
pub enum TransformType {
    I = 1,
    II,
    III,
    IV,
}

/// NumPy's `axes`, `s` and `norm` arguments, and the part of the result to keep.
///
/// ```
/// use gridwave::fft::{self, FftOptions, Norm};
/// use gridwave::{Array, Device};
///
/// let frames = Array::<f32>::zeros(&[10, 60, 60], &Device::cpu())?;
/// let options = FftOptions::new().axes(&[-2, -1]).lengths(&[64, 64]).norm(Norm::Ortho);
/// assert_eq!(fft::rfftn(&frames, &options)?.shape(), [10, 64, 33]);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FftOptions {
    /// The inner `None` stands for all of them.
    axes: Option<Option<SmallVec<[isize; 4]>>>,
    pub(crate) lengths: Option<Shape>,
    pub(crate) norm: Norm,
    pub(crate) kept: Option<Shape>,
    pub(crate) is_hermitian: bool,
    pub(crate) is_orthogonal: Option<bool>,
}

impl FftOptions {
    /// All axes, at their own lengths, with [`Norm::Backward`].
    pub fn new() -> Self {
        Self::default()
    }

    /// The distinct axes to transform. A real transform halves the last one listed. The default is
    /// all axes, or as many of the last ones as there are [`lengths`](Self::lengths).
    pub fn axes(mut self, axes: impl IntoAxes) -> Self {
        self.axes = Some(axes.listed().map(Into::into));
        self
    }

    /// The transform's length on each axis. The input is cropped or padded with zeros at the end to
    /// fit. In a real transform these are the lengths of the real side.
    pub fn lengths(mut self, lengths: &[usize]) -> Self {
        self.lengths = Some(lengths.into());
        self
    }

    /// The normalisation.
    pub fn norm(mut self, norm: Norm) -> Self {
        self.norm = norm;
        self
    }

    /// Keeps only the first so many results on each transformed axis. The others are never stored,
    /// and lines that lead only to them are not transformed.
    ///
    /// ```
    /// # use gridwave::fft::{self, FftOptions};
    /// # use gridwave::{Array, Device};
    /// let frames = Array::<f32>::zeros(&[10, 64, 64], &Device::cpu())?;
    /// let lowest = FftOptions::new().axes(&[-2, -1]).keep(&[8, 4]);
    /// assert_eq!(fft::rfftn(&frames, &lowest)?.shape(), [10, 8, 4]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn keep(mut self, counts: &[usize]) -> Self {
        self.kept = Some(counts.into());
        self
    }

    /// Takes the response of a filter of real data for half of a Hermitian one, as
    /// [`irfftn`](crate::fft::irfftn) takes its input. It is not checked, so planning never waits for
    /// the device.
    ///
    /// ```
    /// # use gridwave::fft::{FftOptions, FftPlan};
    /// # use gridwave::{Array, Complex, Device};
    /// # let cpu = Device::cpu();
    /// let options = FftOptions::new().hermitian(true);
    /// let hilbert = FftPlan::<f64>::real_filter(&[4], &cpu, &options, |bin, _| bin * -Complex::I)?;
    /// let cosine = Array::from_slice(&[1.0, 0.0, -1.0, 0.0], &[4], &cpu)?;
    /// assert_eq!(hilbert.run(&cosine)?.to_vec()?, [0.0, 1.0, 0.0, -1.0]);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn hermitian(mut self, is_hermitian: bool) -> Self {
        self.is_hermitian = is_hermitian;
        self
    }

    /// SciPy's `orthogonalize`: weighs the first or last entries of a cosine or sine transform so that its
    /// matrix is orthogonal, but for the norm. The default is on for [`Norm::Ortho`] alone.
    ///
    /// ```
    /// # use gridwave::fft::{self, FftOptions, TransformType};
    /// # use gridwave::{Array, Device};
    /// let ones = Array::full(&[2], 1.0_f64, &Device::cpu())?;
    /// let weighed = fft::dctn(&ones, TransformType::II, &FftOptions::new().orthogonalize(true))?;
    /// assert!((weighed.to_vec()?[0] - 8_f64.sqrt()).abs() < 1e-15);
    /// # gridwave::Result::<()>::Ok(())
    /// ```
    pub fn orthogonalize(mut self, is_orthogonal: bool) -> Self {
        self.is_orthogonal = Some(is_orthogonal);
        self
    }

    /// The transformed axes of `shape`, none of them empty, with a positive length each if any.
    pub(crate) fn resolve_axes(&self, shape: &[usize]) -> Result<Axes> {
        let rank = shape.len();
        let axes: Axes = match (&self.axes, &self.lengths) {
            (Some(axes), _) => crate::axes::resolve(axes.as_deref(), rank)?,
            (None, Some(lengths)) => (rank.saturating_sub(lengths.len())..rank).collect(),
            (None, None) => (0..rank).collect(),
        };
        if let Some(lengths) = &self.lengths {
            require!(
                lengths.len() == axes.len(),
                "the lengths are {lengths:?} for axes {axes:?} of shape {shape:?}; \
                 give one for each axis"
            );
            require!(!lengths.contains(&0), "the lengths are {lengths:?}; make each at least 1");
        }
        for &axis in &axes {
            require!(
                shape[axis] > 0,
                "axis {axis} of shape {shape:?} has length 0; only batch axes may be empty"
            );
        }
        Ok(axes)
    }
}

impl Norm {
    /// The factors of the forward transform of `count` values and of its inverse.
    pub(crate) fn factors(self, count: f64) -> (f64, f64) {
        match self {
            Self::Backward => (1.0, count.recip()),
            Self::Ortho => (count.sqrt().recip(), count.sqrt().recip()),
            Self::Forward => (count.recip(), 1.0),
        }
    }
}
