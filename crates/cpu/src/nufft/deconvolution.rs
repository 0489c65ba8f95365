//! Multiplies the modes by the factors that undo the kernel.

use gridwave_hal::nufft::{FineGrid, NufftSpec};
use gridwave_hal::{Formula, Layout, Result, View};
use num_complex::Complex;

use super::arrays::{Input, Output};
use super::lanes::{Real, vectorised};
use crate::Cpu;

/// Modes up to this size stay in cache, where a loop of their own is faster than a formula in the
/// FFT. For larger ones the pass over memory would cost more.
const CACHED_BYTES: usize = 1 << 20;

/// The factors of each axis of the fine grid, with that axis's place among the axes of the modes,
/// counted back from the end.
pub(super) struct Deconvolution(Vec<(Input, usize)>);

impl Deconvolution {
    /// The factors for a grid that has these `axes` of the modes.
    pub fn new<T: Real>(
        cpu: &Cpu,
        spec: &NufftSpec,
        grid: &FineGrid,
        axes: &[usize],
    ) -> Result<Self> {
        let table = |(&axis, &cells): (&usize, &usize)| {
            let mut factors = cpu.heap.scratch(spec.modes[axis])?;
            grid.kernel.fill_deconvolution(&mut factors, cells, spec.order, T::round_from);
            let view = View::contiguous(factors.into_buffer(), T::DTYPE, &[spec.modes[axis]]);
            Ok((Input::new(cpu, &Formula::array(view))?, spec.modes.len() - axis))
        };
        axes.iter().zip(&grid.cells).map(table).collect::<Result<_>>().map(Self)
    }

    /// `modes`, of the shape `[batch.., modes..]`, times the factors.
    pub fn fused(&self, modes: Formula) -> Formula {
        self.0.iter().fold(modes, |modes, (factors, from_end)| {
            let layout = Layout::along(&modes.shape, modes.shape.len() - from_end);
            modes.times(View { layout, ..factors.view() })
        })
    }

    /// The `source` of a type 2, times the factors.
    pub fn before_type2<T: Real>(&self, cpu: &Cpu, source: &Formula) -> Result<Formula> {
        if !source.as_array().is_some_and(|modes| Self::suits_a_loop(&modes)) {
            return Ok(self.fused(source.clone()));
        }
        let mut modes = Output::scratch(cpu, source.dtype(), &source.shape)?;
        self.apply::<T>(Some(Input::new(cpu, source)?.elements()), modes.elements());
        Ok(Formula::array(modes.view()))
    }

    /// Whether these modes are best left to [`Self::apply`].
    pub fn suits_a_loop(modes: &View) -> bool {
        modes.layout.is_contiguous() && modes.layout.len() <= CACHED_BYTES / modes.dtype.size()
    }

    /// Multiplies whole items of `modes` in place, after copying them from a `source` if given.
    pub fn apply<T: Real>(&self, source: Option<&[Complex<T>]>, modes: &mut [Complex<T>]) {
        let one = [T::one()];
        let mut tables = [&one[..]; 3];
        for (table, (factors, _)) in tables.iter_mut().rev().zip(self.0.iter().rev()) {
            *table = factors.elements();
        }
        let [planes, rows, columns] = tables;
        let row_factors =
            planes.iter().cycle().flat_map(|&plane| rows.iter().map(move |&row| plane * row));
        let mut sources = source.map(|source| source.chunks_exact(columns.len()));
        vectorised(
            #[inline(always)]
            move || {
                for (row, row_factor) in modes.chunks_exact_mut(columns.len()).zip(row_factors) {
                    if let Some(source) = sources.as_mut().and_then(Iterator::next) {
                        row.copy_from_slice(source);
                    }
                    for (mode, &factor) in row.iter_mut().zip(columns) {
                        *mode = mode.scale(row_factor * factor);
                    }
                }
            },
        );
    }
}
