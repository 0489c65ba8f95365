//! The factors that undo the kernel. The FFT applies each axis's in its pass along that axis.

use gridwave_hal::nufft::{FineGrid, NufftSpec, SpreadKernel};
use gridwave_hal::{Formula, Layout, Result, View};

use crate::device::Cpu;
use crate::fft;
use crate::simd::{Real, vectorise};
use crate::threads;

/// The factors in a task, and about the time of each.
const TASK: usize = 2048;
const NANOSECONDS: usize = 5;

/// The factors of each axis of the fine grid, with that axis's place among the axes of the modes,
/// counted back from the end.
pub(super) struct Deconvolution(Vec<(View, usize)>);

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
            let highest = factors.len() / 2;
            let tasks = factors[..=highest].chunks_mut(TASK).enumerate();
            let threads = threads::count_for(highest * NANOSECONDS);
            threads::for_each_apart(
                threads,
                tasks,
                || Ok(()),
                |(), (number, factors)| {
                    vectorise(
                        #[inline(always)]
                        || {
                            grid.kernel.deconvolve_from(
                                factors,
                                highest - number * TASK,
                                cells,
                                T::of,
                            )
                        },
                    );
                },
            )?;
            SpreadKernel::complete_deconvolution(&mut factors, cells, spec.orders[axis]);
            let kept = spec.keep_factors(axis, &mut factors);
            let view = View::contiguous(factors.into_buffer(), T::DTYPE, &[kept]);
            Ok((view, spec.modes.len() - axis))
        };
        axes.iter().zip(&grid.cells).map(table).collect::<Result<_>>().map(Self)
    }

    /// Those of the grid's last axis.
    pub fn last(&self) -> &View {
        &self.0[self.0.len() - 1].0
    }

    /// Hands the factors of the first `axes` to `fft`. Gives `modes`, of the shape
    /// `[batch.., modes..]`, times those that it does not take.
    pub fn apply(&self, axes: usize, fft: &mut fft::Plan, modes: Formula) -> Formula {
        self.0[..axes].iter().fold(modes, |modes, (factors, from_end)| {
            let axis = modes.shape.len() - from_end;
            if fft.weigh(axis, factors) {
                return modes;
            }
            let layout = Layout::along(&modes.shape, axis);
            modes.times(View { layout, ..factors.clone() })
        })
    }
}
