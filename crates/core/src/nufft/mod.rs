//! Fourier transforms between scattered points and a grid of modes, or other scattered points.
//!
//! With `s` the [`Sign`](crate::Sign), and each `k` from `-(N / 2)` to `(N - 1) / 2` along an axis
//! of `N` modes:
//!
//! ```text
//! type 1   f[k] = sum_j c[j] exp(i s k.x_j)       NufftPlan
//! type 2   c[j] = sum_k f[k] exp(i s k.x_j)       NufftPlan
//! type 3   f[k] = sum_j c[j] exp(i s t_k.x_j)     Type3Plan
//! ```
//!
//! These are FINUFFT's conventions. Nothing is normalised. Coordinates have a period of 2 pi unless
//! another is given, and coordinate `a` pairs with mode axis `a`. Leading axes are batch axes.
//!
//! Points are one array of coordinates for each of 1 to 3 axes, in either precision. If these arrays
//! have leading axes, they hold several sets of points, which broadcast against the batch.
//!
//! Values may be any [`Input`](crate::Input). A slice takes the shape of one item.
//!
//! A [`NufftOperator`] adds load and store callbacks. A [`RealNufftPlan`] takes real values to half
//! of the modes, and back. A [`GriddingPlan`] only spreads and interpolates.

mod gridding;
mod operator;
mod plan;
mod real;
mod shared;
mod type3;

pub use gridding::GriddingPlan;
pub use operator::NufftOperator;
pub use plan::NufftPlan;
pub use real::RealNufftPlan;
pub use type3::Type3Plan;

pub use crate::options::{ModeOrder, NufftOptions};
