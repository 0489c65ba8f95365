//! The choices of a deposit, and their checks.

use gridwave_hal::scatter::GridAxis;
use gridwave_hal::{DType, Precision};
use smallvec::SmallVec;

use crate::Result;
use crate::error::require;

/// Cells are numbered in 32 bits, with room to wrap.
const MAX_CELLS: usize = 1 << 30;

/// How a particle's weight is shared among the cells near it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Window {
    /// All of it to the cell that holds the particle.
    Nearest,
    /// Cloud in cell: linear, over 2 cells on each axis.
    Cic,
    /// Triangular-shaped cloud: quadratic, over 3 cells.
    Tsc,
    /// Piecewise cubic spline, over 4 cells.
    Pcs,
    /// The SPH kernel `(1 - q)^4 (1 + 4 q)`, with `q` the distance over the particle's radius.
    WendlandC2,
    /// The SPH kernel `(1 - q)^3 - 4 max(1/2 - q, 0)^3`.
    CubicSpline,
}

/// The options of a deposit, and of its matching gather.
///
/// ```
/// # use gridwave::scatter::{DepositOptions, Window};
/// # use gridwave::{Array, Device};
/// # use gridwave::scatter::{Particles, deposit};
/// # let cpu = Device::cpu();
/// // A channel that wraps along its length only.
/// let options = DepositOptions::new()
///     .window(Window::Nearest)
///     .extent(&[(0.0, 8.0), (-1.0, 1.0)])
///     .periodic(&[true, false])
///     .deterministic(true);
/// let x = Array::from_slice(&[-1.0_f32, 1.0], &[2], &cpu)?;
/// let y = Array::from_slice(&[0.0_f32, 5.0], &[2], &cpu)?;
/// let counts = deposit(&Particles::new([&x, &y]), 1.0_f32, &[2, 1], &options)?;
/// assert_eq!(counts.to_vec()?, [0.0, 1.0]);
/// # gridwave::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DepositOptions {
    pub(crate) window: Option<Window>,
    extent: Option<SmallVec<[(f64, f64); 3]>>,
    periodic: Option<SmallVec<[bool; 3]>>,
    pub(crate) deterministic: bool,
    derivatives: [u8; 3],
}

impl DepositOptions {
    /// Differentiates a B-spline so often along each axis, by the position in cells.
    #[doc(hidden)]
    pub fn derivatives(self, derivatives: [u8; 3]) -> Self {
        Self { derivatives, ..self }
    }

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// By default `Cic`, or `WendlandC2` for particles with radii. The SPH kernels need radii, and
    /// the other windows refuse them.
    pub fn window(mut self, window: Window) -> Self {
        self.window = Some(window);
        self
    }

    /// Where the grid begins and ends, on each axis or once for all: by default 0 and 1. Cell `i` of
    /// `n` is centred at `(i + 0.5) / n` of the way.
    pub fn extent(mut self, extent: &[(f64, f64)]) -> Self {
        self.extent = Some(extent.into());
        self
    }

    /// Whether the grid wraps around, on each axis or once for all. By default it does not, and
    /// weight that falls outside is dropped.
    pub fn periodic(mut self, periodic: &[bool]) -> Self {
        self.periodic = Some(periodic.into());
        self
    }

    /// Whether the same call on the same device must give the same bits.
    pub fn deterministic(mut self, deterministic: bool) -> Self {
        self.deterministic = deterministic;
        self
    }

    /// The axes of a grid with these `cells`, for positions of the type `real`.
    pub(crate) fn axes(&self, cells: &[usize], real: DType) -> Result<SmallVec<[GridAxis; 3]>> {
        require!(
            cells.iter().all(|length| (1..=MAX_CELLS).contains(length)),
            "the grid has {cells:?} cells; give each axis from 1 to {MAX_CELLS}"
        );
        let extents = each_axis("extents", self.extent.as_deref().unwrap_or(&[(0.0, 1.0)]), cells)?;
        let wraps =
            each_axis("periodic flags", self.periodic.as_deref().unwrap_or(&[false]), cells)?;
        let is_single = real.precision() == Some(Precision::Single);
        // This leaves room for the densities of the coarse grids that wide particles are drawn on.
        let range = if is_single { 1e28 } else { 1e290 };
        let axis = |(number, ((low, high), is_periodic)): (usize, ((f64, f64), bool))| {
            let cells = cells[number];
            require!(
                low < high && (high - low).is_finite(),
                "an extent is ({low:?}, {high:?}); give finite ends, the lower first"
            );
            let density = cells as f64 / (high - low);
            require!(
                density <= range && low.abs().max(high.abs()) <= range,
                "an extent of ({low:?}, {high:?}) in {cells} cells is beyond the range of {real} \
                 positions; change their unit"
            );
            Ok(GridAxis { cells, low, density, is_periodic, derivative: self.derivatives[number] })
        };
        extents.zip(wraps).take(cells.len()).enumerate().map(axis).collect()
    }
}

/// The `given` entries, of which there must be one, or one for each axis of a grid.
fn each_axis<'a, T: Copy>(
    name: &str,
    given: &'a [T],
    cells: &[usize],
) -> Result<impl Iterator<Item = T> + use<'a, T>> {
    require!(
        [1, cells.len()].contains(&given.len()),
        "there are {} {name} for a grid of {cells:?} cells; give one, or one for each axis",
        given.len()
    );
    Ok(given.iter().copied().cycle())
}
