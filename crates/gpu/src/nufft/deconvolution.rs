//! The factors that undo the spreading kernel, as a hook on the FFT.

use std::sync::Arc;

use gridwave_hal::nufft::{FineGrid, ModeOrder, NufftSpec};
use gridwave_hal::{Buffer, DType, Formula, Layout, Precision, Result, Shape, View};

use crate::Gpu;

/// What decides the factors. They do not depend on the points, so new points reuse them.
#[derive(Hash)]
struct Key {
    dtype: DType,
    modes: Shape,
    orders: Vec<ModeOrder>,
    cells: Shape,
    /// The bits of the kernel's coefficients.
    kernel: Vec<u64>,
}

pub struct Deconvolution {
    precision: Precision,
    /// Those that each axis keeps.
    modes: Shape,
    /// The factors of each axis in turn.
    factors: Buffer,
}

impl Deconvolution {
    pub fn new(gpu: &Gpu, spec: &NufftSpec, grid: &FineGrid) -> Result<Arc<Self>> {
        let NufftSpec { precision, ref orders, ref modes, .. } = *spec;
        let kernel = grid.kernel.polynomials().iter().flatten().map(|c| c.to_bits()).collect();
        let key = Key {
            dtype: spec.dtype(),
            modes: modes.clone(),
            orders: orders.to_vec(),
            cells: grid.cells.clone(),
            kernel,
        };
        gpu.cached(&key, |gpu| {
            let (mut factors, mut kept) = (Vec::new(), Shape::new());
            for axis in 0..modes.len() {
                let mut own =
                    grid.kernel.deconvolution(modes[axis], grid.cells[axis], orders[axis]);
                kept.push(spec.keep_factors(axis, &mut own));
                factors.extend(&own[..kept[axis]]);
            }
            let bytes = factors.len() * precision.real().size() + size_of_val(&key.kernel[..]);
            let factors = gpu.table(precision, &factors)?;
            Ok((Self { precision, modes: kept, factors }, bytes))
        })
    }

    /// `modes`, whose last axes are the plan's, times the factors.
    pub fn apply(&self, mut modes: Formula) -> Formula {
        let batch_rank = modes.shape.len() - self.modes.len();
        let mut offset = 0;
        for (axis, &length) in self.modes.iter().enumerate() {
            let layout = Layout { offset, ..Layout::along(&modes.shape, batch_rank + axis) };
            let (buffer, dtype) = (self.factors.clone(), self.precision.real());
            modes = modes.times(View { buffer, dtype, layout });
            offset += length as isize;
        }
        modes
    }
}
