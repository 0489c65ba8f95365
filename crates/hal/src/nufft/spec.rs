//! What a NUFFT plan is asked for, and what it answers.

use crate::fft::Window;
use crate::{Error, ErrorKind, Handle, Precision, Shape};

/// The direction of a transform between points and modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NufftKind {
    /// From values at the points to modes.
    Type1,
    /// From modes to values at the points.
    Type2,
}

/// The order of the modes along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ModeOrder {
    /// From `-(N / 2)` to `(N - 1) / 2`.
    Centred,
    /// From 0 to `(N - 1) / 2`, then from `-(N / 2)` to -1.
    Fft,
}

impl ModeOrder {
    /// Where `modes` modes lie in the spectrum of a fine grid of `cells` cells.
    pub fn window(self, modes: usize, cells: usize) -> Window {
        let rotation = if self == Self::Fft { modes / 2 } else { 0 };
        Window { len: modes, start: (cells - modes / 2) % cells, rotation }
    }

    /// The mode number of `entry`, on an axis of `modes` modes.
    pub fn mode(self, entry: usize, modes: usize) -> isize {
        ((entry + self.window(modes, modes).rotation) % modes) as isize - (modes / 2) as isize
    }
}

/// A NUFFT of types 1 and 2, apart from its points.
#[derive(Clone, Debug, PartialEq)]
pub struct NufftSpec {
    /// The precision of the values.
    pub precision: Precision,
    /// The number of modes, at least 1, on each of 1 to 3 axes.
    pub modes: Shape,
    /// Their order.
    pub order: ModeOrder,
    /// The error to stay under: at least 3e-6 in single precision and 1e-13 in double.
    pub tolerance: f64,
    /// The period of the coordinates, a positive normal number.
    pub period: f64,
}

/// A backend's plan, and what it learnt about the points.
#[derive(Clone, Debug)]
pub struct NufftPlan {
    /// Goes back to [`crate::Backend::nufft`].
    pub handle: Handle,
    /// The largest magnitude of any coordinate, to within a part in a million.
    pub largest_coordinate: f64,
}

/// The error for a point with a NaN or infinite coordinate.
pub fn non_finite_point(index: usize) -> Error {
    let message = format!("point {index} has a NaN or infinite coordinate; remove or replace it");
    Error::new(ErrorKind::InvalidArgument, message)
}
