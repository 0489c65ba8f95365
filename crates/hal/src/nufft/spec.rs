//! What a NUFFT plan is asked for, and what it answers.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{FineGrid, Gain, ModeOrder, SpreadKernel};
use crate::fft::{FftAxis, FftKind, Sign, Window};
use crate::{DType, Error, ErrorKind, Handle, Layout, Precision, Shape, unravel};

/// The direction of a transform between points and modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NufftKind {
    /// From values at the points to modes.
    Type1,
    /// From modes to values at the points.
    Type2,
}

/// How the coordinates of one axis wrap around the grid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    /// A positive normal number. `TAU` stands for 2 pi itself.
    pub length: f64,
    /// The coordinate at which every mode has the phase 0.
    pub origin: f64,
}

impl Period {
    /// That of radians.
    pub const TURN: Self = Self { length: TAU, origin: 0.0 };
}

/// What a plan is for.
#[derive(Clone, Debug)]
pub enum Purpose {
    /// Types 1 and 2.
    Transform,
    /// The same inside a type 3. The data may all lie at the edge of the band, and the other stage's
    /// deconvolution has this gain. Only the choice of the kernel differs.
    SecondStage(Gain),
    /// Spreading (type 1) and interpolation (type 2) with this kernel, and no FFT. The spec's
    /// `modes` are the cells of the grid: any number, from twice the kernel's width. The cell of
    /// mode `k` lies `k` cells from the origin. The sign means nothing, and the tolerance bounds
    /// only the rounding of the sums.
    Gridding(Arc<SpreadKernel>),
}

/// A NUFFT of types 1 and 2, apart from its points.
#[derive(Clone, Debug)]
pub struct NufftSpec {
    /// The precision of the values.
    pub precision: Precision,
    /// The number of modes, at least 1, on each of 1 to 3 axes.
    pub modes: Shape,
    /// Their order on each axis.
    pub orders: SmallVec<[ModeOrder; 3]>,
    /// Whether the values and the fine grid are real. The last axis, whose order must be centred, then keeps
    /// only its modes from 0 up. In a type 2 each of those but 0 also stands for its mirror image.
    pub is_real: bool,
    /// The error to stay under, no less than a kernel can reach in this precision.
    pub tolerance: f64,
    /// One for each axis.
    pub periods: SmallVec<[Period; 3]>,
    /// What the plan is for.
    pub purpose: Purpose,
    /// The transforms that each set of points will serve, at least 1, or `None` for very many. It
    /// only weighs the time to plan against the time to run.
    pub batch: Option<usize>,
    /// Whether the same points and values must give the same bits, also through another plan.
    pub deterministic: bool,
}

impl NufftSpec {
    /// A transform of centred modes, with coordinates in radians.
    pub fn new(precision: Precision, modes: &[usize], tolerance: f64) -> Self {
        Self {
            precision,
            modes: modes.into(),
            orders: modes.iter().map(|_| ModeOrder::Centred).collect(),
            is_real: false,
            tolerance,
            periods: modes.iter().map(|_| Period::TURN).collect(),
            purpose: Purpose::Transform,
            batch: None,
            deterministic: false,
        }
    }

    /// The type of the values, and of the cells of the fine grid.
    pub fn dtype(&self) -> DType {
        if self.is_real { self.precision.real() } else { self.precision.complex() }
    }

    /// The reals in each of those.
    pub fn parts(&self) -> usize {
        if self.is_real { 1 } else { 2 }
    }

    /// Whether `axis` keeps only half of its modes.
    pub fn is_halved(&self, axis: usize) -> bool {
        self.is_real && axis + 1 == self.modes.len()
    }

    /// The pruned transform between so many `cells` and the modes of `axis`.
    pub fn fft_axis(&self, kind: NufftKind, axis: usize, cells: usize) -> FftAxis {
        let modes = match self.is_halved(axis) {
            true => Window::leading(self.modes[axis] / 2 + 1),
            false => self.orders[axis].window(self.modes[axis], cells),
        };
        let whole = Window::leading(cells);
        let (input, output) =
            if kind == NufftKind::Type1 { (whole, modes) } else { (modes, whole) };
        FftAxis { axis, length: cells, input, output }
    }

    /// The kind of that transform.
    pub fn fft_kind(&self, kind: NufftKind, sign: Sign) -> FftKind {
        match kind {
            _ if !self.is_real => FftKind::Complex(sign),
            NufftKind::Type1 => FftKind::RealToComplex(sign),
            NufftKind::Type2 => FftKind::ComplexToReal(sign),
        }
    }

    /// Moves the `factors` of the modes that `axis` keeps to the front, and gives their number. They are the
    /// same for a mode and its mirror image.
    pub fn keep_factors<T>(&self, axis: usize, factors: &mut [T]) -> usize {
        if !self.is_halved(axis) {
            return factors.len();
        }
        let kept = factors.len() / 2 + 1;
        factors[..kept].reverse();
        kept
    }

    /// The grid of a plan that only spreads and interpolates.
    pub fn given_grid(&self) -> Option<FineGrid> {
        let Purpose::Gridding(kernel) = &self.purpose else { return None };
        Some(FineGrid { cells: self.modes.clone(), kernel: Arc::clone(kernel) })
    }

    /// The cell of the fine grid at which the origin of `axis` lies.
    pub fn origin_cell(&self, axis: usize) -> usize {
        match (&self.purpose, self.orders[axis]) {
            (Purpose::Gridding(_), ModeOrder::Centred) => self.modes[axis] / 2,
            _ => 0,
        }
    }

    /// The time of one transform with its share of the planning, from the time of each alone.
    pub fn amortised(&self, transform: f64, planning: f64) -> f64 {
        transform + self.batch.map_or(0.0, |batch| planning / batch as f64)
    }
}

/// What one run of a plan does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NufftCall {
    /// The direction.
    pub kind: NufftKind,
    /// The sign of the exponent.
    pub sign: Sign,
    /// Has the batch's shape. Its position is the number, in C order, of each item's set of points.
    pub sets: Layout,
}

impl NufftCall {
    /// The call for the part of the batch inside `region`.
    pub fn restricted(&self, region: &[Range<usize>]) -> Self {
        let mut part = self.clone();
        part.sets.restrict(region);
        part
    }
}

/// A backend's plan, and what it learnt about the points.
#[derive(Clone, Debug)]
pub struct NufftPlan {
    /// Goes back to [`crate::Backend::nufft`].
    pub handle: Handle,
    /// The largest magnitude of any coordinate, to within a part in a million.
    pub largest_coordinate: f64,
}

/// The error for a NaN or infinite coordinate at `position`, counted in C order, among coordinates
/// of the shape `[sets.., points]`.
pub fn non_finite_point(position: usize, shape: &[usize]) -> Error {
    let place = match unravel(position, shape).split_last() {
        Some((point, set @ [_, ..])) => format!("point {point} of set {set:?}"),
        _ => format!("point {position}"),
    };
    let message = format!("{place} has a NaN or infinite coordinate; remove or replace it");
    Error::new(ErrorKind::InvalidArgument, message)
}
