//! A plan, and the two transforms of a few batch items.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use gridwave_hal::fft::{FftAxis, FftSpec, Sign};
use gridwave_hal::nufft::{NufftKind, NufftSpec};
use gridwave_hal::{Formula, Result, Sink, View};

use super::arrays::{Input, Output};
use super::choice::Choice;
use super::cost::Cost;
use super::interpolate::Interpolate;
use super::setup::Setup;
use super::spread::Spread;
use super::stencil::Stencil;
use super::strips::{SampleStrips, SpreadStrips, Strips, Table};
use super::tiling::Tiling;
use crate::device::Cpu;
use crate::fft::{self, StripFft};
use crate::simd::Real;
use crate::threads;

/// Small items are grouped up to this much scratch, which hides the cost of starting a transform.
pub(super) const GROUP_BYTES: usize = 256 << 10;

/// A transform with values of the real type `T`, for some sets of points.
pub(super) struct Plan<T> {
    pub spec: NufftSpec,
    pub stencil: Stencil<T>,
    pub cost: Cost,
    setup: Arc<Setup<T>>,
    /// For the method of strips.
    strips: Option<Table<T>>,
}

impl<T: Real> Plan<T> {
    /// The plan for points with these finite `coordinates`.
    pub fn new(cpu: &Cpu, spec: &NufftSpec, coordinates: &[Input]) -> Result<Self> {
        let points = coordinates[0].row_len();
        let sets = coordinates[0].len() / points;
        let setup = Setup::find(cpu, spec, sets, points)?;
        let Choice { ref axes, ref on_axes, ref grid, strip_lines, cost } = setup.choice;
        let coordinates: Vec<&Input> = axes.iter().map(|&axis| &coordinates[axis]).collect();
        let (tiling, polynomials) = (setup.tiling, Arc::clone(&setup.polynomials));
        let stencil =
            Stencil::new(cpu, on_axes, grid, tiling, polynomials, &coordinates, cost.segments)?;
        let strips = strip_lines.map(|_| Table::new(cpu, &stencil)).transpose()?;
        Ok(Self { spec: spec.clone(), stencil, cost, setup, strips })
    }

    /// The method, and its sweeps over the grid. Strips transform one axis as they spread.
    pub fn method(&self) -> (String, usize) {
        let way = if self.strips.is_some() { "strips" } else { "tiles" };
        let transformed =
            self.setup.deconvolution.as_ref().map_or(0, |_| self.setup.choice.axes.len());
        (
            format!("{way} of {}", self.setup.choice.grid),
            usize::from(self.strips.is_none()) + transformed,
        )
    }

    /// Spreads, transforms, and deconvolves items with these `sets` of points.
    pub fn type1(
        &self,
        cpu: &Cpu,
        sign: Sign,
        sets: &[usize],
        source: &Formula,
        sink: &Sink,
    ) -> Result<()> {
        let (dtype, shape) = (self.spec.precision.complex(), &sink.callback.shape);
        let spread = |grids: &mut [T]| {
            let (stencil, threads) = (&self.stencil, self.threads(sets.len()));
            let values = Input::new(cpu, source)?;
            let values: &[T] = values.reals();
            match self.strips(cpu, sign, sets)? {
                Some(strips) => T::with_lanes(SpreadStrips {
                    strips,
                    values: cast_slice(values),
                    rows: cast_slice_mut(grids),
                }),
                None => T::with_lanes(Spread { cpu, stencil, threads, sets, values, grids }),
            }
        };
        let Some(deconvolution) = &self.setup.deconvolution else {
            return Output::fill(cpu, dtype, sink, spread);
        };
        let fft = self.fft(NufftKind::Type1, sign, shape);
        let (mut grids, cells) = self.grids(cpu, &fft)?;
        spread(grids.reals())?;
        let mut plan = self.plan_fft(cpu, &fft)?;
        let modes = deconvolution.apply(fft.axes.len(), &mut plan, Formula::identity(shape, dtype));
        plan.run(cpu, &Formula::array(cells), None, &sink.after(modes))
    }

    /// Deconvolves, transforms, and interpolates items with these `sets` of points.
    pub fn type2(
        &self,
        cpu: &Cpu,
        sign: Sign,
        sets: &[usize],
        source: &Formula,
        sink: &Sink,
    ) -> Result<()> {
        let interpolate = |grids: &[T]| {
            let (stencil, threads) = (&self.stencil, self.threads(sets.len()));
            Output::fill(cpu, self.spec.dtype(), sink, |values: &mut [T]| {
                match self.strips(cpu, sign, sets)? {
                    Some(strips) => T::with_lanes(SampleStrips {
                        strips,
                        rows: cast_slice(grids),
                        values: cast_slice_mut(values),
                    }),
                    None => {
                        T::with_lanes(Interpolate { cpu, stencil, threads, sets, grids, values })
                    }
                }
            })
        };
        let Some(deconvolution) = &self.setup.deconvolution else {
            return interpolate(Input::new(cpu, source)?.reals());
        };
        let fft = self.fft(NufftKind::Type2, sign, &source.shape);
        let (mut grids, cells) = self.grids(cpu, &fft)?;
        let mut plan = self.plan_fft(cpu, &fft)?;
        let modes = deconvolution.apply(fft.axes.len(), &mut plan, source.clone());
        plan.run(cpu, &modes, None, &Sink::array(cells))?;
        interpolate(grids.reals())
    }

    /// The strips of items with these `sets` of points, if that is the plan's method.
    fn strips<'a>(
        &'a self,
        cpu: &'a Cpu,
        sign: Sign,
        sets: &'a [usize],
    ) -> Result<Option<Strips<'a, T>>> {
        let (Some(table), Some(deconvolution)) = (&self.strips, &self.setup.deconvolution) else {
            return Ok(None);
        };
        let (tiling, threads) = (&self.stencil.tiling, self.threads(sets.len()));
        let (length, factors) = (tiling.cells[2], deconvolution.last());
        let order = self.setup.choice.on_axes.orders[1];
        let window = order.window(factors.layout.len(), length);
        let fft = StripFft::new(cpu, self.spec.precision, length, sign, window, factors)?;
        Ok(Some(Strips { cpu, tiling, table, fft, threads, sets }))
    }

    /// The pruned FFT between fine grids and modes of the shape `[batch.., modes..]`, but for the
    /// axis that strips transform.
    fn fft(&self, kind: NufftKind, sign: Sign, shape: &[usize]) -> FftSpec {
        let lead = shape.len() - self.spec.modes.len();
        let fft_axis = |(&axis, &cells): (&usize, &usize)| FftAxis {
            axis: lead + axis,
            ..self.spec.fft_axis(kind, axis, cells)
        };
        let Tiling { first_axis, cells, .. } = self.stencil.tiling;
        let left = &self.setup.choice.axes
            [..self.setup.choice.axes.len() - usize::from(self.strips.is_some())];
        let axes = left.iter().zip(&cells[first_axis..]).map(fft_axis).collect();
        let mut fft = FftSpec {
            kind: self.spec.fft_kind(kind, sign),
            precision: self.spec.precision,
            shape: shape.into(),
            axes,
            scale: 1.0,
            is_planned: self.spec.batch.is_none(),
        };
        for axis in &fft.axes {
            fft.shape[axis.axis] = axis.input.len;
        }
        fft
    }

    /// Large items are planned for as if each came alone. Their number depends on the threads, and no
    /// bit of a result may.
    fn plan_fft(&self, cpu: &Cpu, fft: &FftSpec) -> Result<fft::Plan> {
        let mut fft = fft.clone();
        if self.has_large_items() {
            let lead = fft.shape.len() - self.spec.modes.len();
            fft.shape[..lead].fill(1);
        }
        fft::Plan::new(cpu, &fft)
    }

    /// The scratch of one item: its grid, as much again for the FFT, and a copy of its values.
    pub fn item_bytes(&self) -> usize {
        let cells = self.stencil.tiling.grid_len().saturating_mul(2);
        cells.saturating_add(self.stencil.points.len).saturating_mul(self.spec.dtype().size())
    }

    /// Whether one item is a group already.
    pub fn has_large_items(&self) -> bool {
        self.item_bytes() > GROUP_BYTES / 2
    }

    /// Memory for the fine grids of `fft`, and their cells within it.
    fn grids(&self, cpu: &Cpu, fft: &FftSpec) -> Result<(Output, View)> {
        let Tiling { first_axis, stored, .. } = self.stencil.tiling;
        let mut shape = fft.shape.clone();
        for (axis, &length) in self.setup.choice.axes.iter().zip(&stored[first_axis..]) {
            shape[fft.shape.len() - self.spec.modes.len() + axis] = length;
        }
        let grids = Output::scratch(cpu, self.spec.dtype(), &shape)?;
        let mut cells = grids.view();
        cells.layout.shape.clone_from(&fft.shape);
        fft.axes.iter().for_each(|axis| cells.layout.shape[axis.axis] = axis.length);
        Ok((grids, cells))
    }

    /// The threads that spread or interpolate so many `items`.
    fn threads(&self, items: usize) -> usize {
        threads::count_for((self.cost.gridding * items as f64) as usize)
    }
}
