//! A plan, and the two transforms of a few batch items.

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec, Sign, Window};
use gridwave_hal::nufft::{FineGrid, NufftKind, NufftSpec};
use gridwave_hal::{Formula, Result, Shape, Sink, View};
use num_complex::Complex;

use super::arrays::{Input, Output};
use super::choice::Choice;
use super::cost::Cost;
use super::deconvolution::Deconvolution;
use super::interpolate::Interpolate;
use super::spread::Spread;
use super::stencil::Stencil;
use super::strips::{SampleStrips, SpreadStrips, Strips, Table};
use super::tiling::Tiling;
use crate::device::Cpu;
use crate::fft::{self, StripFft};
use crate::simd::{Real, native_cells};
use crate::threads;

/// A transform with values of the real type `T`, for some sets of points.
pub(super) struct Plan<T> {
    pub spec: NufftSpec,
    pub stencil: Stencil<T>,
    pub cost: Cost,
    /// The axes of the modes that the fine grid has.
    axes: Shape,
    grid: FineGrid,
    /// For the method of strips.
    strips: Option<Table<T>>,
    /// A plan that only spreads and interpolates has none, and no FFT.
    deconvolution: Option<Deconvolution>,
}

impl<T: Real> Plan<T> {
    /// The plan for points with these finite `coordinates`.
    pub fn new(cpu: &Cpu, spec: &NufftSpec, coordinates: &[Input]) -> Result<Self> {
        let points = coordinates[0].row_len();
        let sets = coordinates[0].len() / points;
        let Choice { axes, on_axes, grid, strip_lines, cost } = Choice::new(spec, sets, points)?;
        let is_gridding = spec.given_grid().is_some();
        let deconvolution =
            (!is_gridding).then(|| Deconvolution::new::<T>(cpu, spec, &grid, &axes));
        let deconvolution = deconvolution.transpose()?;
        let coordinates: Vec<&Input> = axes.iter().map(|&axis| &coordinates[axis]).collect();
        let tiling = match strip_lines {
            Some(lines) => Tiling::strips(&on_axes, &grid, lines),
            None => Tiling::new(&on_axes, &grid, native_cells::<T>()),
        };
        let stencil = Stencil::new(cpu, &on_axes, &grid, tiling, &coordinates, cost.segments)?;
        let strips = strip_lines.map(|_| Table::new(cpu, &stencil));
        Ok(Self {
            spec: spec.clone(),
            stencil,
            cost,
            axes,
            grid,
            strips: strips.transpose()?,
            deconvolution,
        })
    }

    /// The method, and its sweeps over the grid. Strips transform one axis as they spread.
    pub fn method(&self) -> (String, usize) {
        let way = if self.strips.is_some() { "strips" } else { "tiles" };
        let transformed = self.deconvolution.as_ref().map_or(0, |_| self.axes.len());
        (format!("{way} of {}", self.grid), usize::from(self.strips.is_none()) + transformed)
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
        let (dtype, shape) = (source.dtype(), &sink.callback.shape);
        let spread = |grids: &mut [Complex<T>]| {
            let (stencil, threads) = (&self.stencil, self.threads(sets.len()));
            let values = Input::new(cpu, source)?;
            let values = values.elements();
            match self.strips(cpu, sign, sets)? {
                Some(strips) => T::with_lanes(SpreadStrips { strips, values, rows: grids }),
                None => T::with_lanes(Spread { cpu, stencil, threads, sets, values, grids }),
            }
        };
        let Some(deconvolution) = &self.deconvolution else {
            return Output::fill(cpu, dtype, sink, spread);
        };
        let fft = self.fft(NufftKind::Type1, sign, shape);
        let (mut grids, cells) = self.grids(cpu, &fft)?;
        spread(grids.elements())?;
        let mut plan = fft::Plan::new(cpu, &fft)?;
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
        let interpolate = |grids: &[Complex<T>]| {
            let (stencil, threads) = (&self.stencil, self.threads(sets.len()));
            Output::fill(cpu, source.dtype(), sink, |values| {
                match self.strips(cpu, sign, sets)? {
                    Some(strips) => T::with_lanes(SampleStrips { strips, rows: grids, values }),
                    None => {
                        T::with_lanes(Interpolate { cpu, stencil, threads, sets, grids, values })
                    }
                }
            })
        };
        let Some(deconvolution) = &self.deconvolution else {
            return interpolate(Input::new(cpu, source)?.elements());
        };
        let fft = self.fft(NufftKind::Type2, sign, &source.shape);
        let (mut grids, cells) = self.grids(cpu, &fft)?;
        let mut plan = fft::Plan::new(cpu, &fft)?;
        let modes = deconvolution.apply(fft.axes.len(), &mut plan, source.clone());
        plan.run(cpu, &modes, None, &Sink::array(cells))?;
        interpolate(grids.elements())
    }

    /// The strips of items with these `sets` of points, if that is the plan's method.
    fn strips<'a>(
        &'a self,
        cpu: &'a Cpu,
        sign: Sign,
        sets: &'a [usize],
    ) -> Result<Option<Strips<'a, T>>> {
        let (Some(table), Some(deconvolution)) = (&self.strips, &self.deconvolution) else {
            return Ok(None);
        };
        let (tiling, threads) = (&self.stencil.tiling, self.threads(sets.len()));
        let (length, factors) = (tiling.cells[2], deconvolution.last());
        let window = self.spec.order.window(factors.layout.len(), length);
        let fft = StripFft::new(cpu, self.spec.precision, length, sign, window, factors)?;
        Ok(Some(Strips { cpu, tiling, table, fft, threads, sets }))
    }

    /// The pruned FFT between fine grids and modes of the shape `[batch.., modes..]`, but for the
    /// axis that strips transform.
    fn fft(&self, kind: NufftKind, sign: Sign, shape: &[usize]) -> FftSpec {
        let NufftSpec { precision, ref modes, order, .. } = self.spec;
        let fft_axis = |(&number, &cells): (&usize, &usize)| {
            let (whole, kept) = (Window::leading(cells), order.window(modes[number], cells));
            let (input, output) =
                if kind == NufftKind::Type1 { (whole, kept) } else { (kept, whole) };
            FftAxis { axis: shape.len() - modes.len() + number, length: cells, input, output }
        };
        let Tiling { first_axis, cells, .. } = self.stencil.tiling;
        let left = &self.axes[..self.axes.len() - usize::from(self.strips.is_some())];
        let axes = left.iter().zip(&cells[first_axis..]).map(fft_axis).collect();
        let mut fft = FftSpec {
            kind: FftKind::Complex(sign),
            precision,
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

    /// Memory for the fine grids of `fft`, and their cells within it.
    fn grids(&self, cpu: &Cpu, fft: &FftSpec) -> Result<(Output, View)> {
        let Tiling { first_axis, stored, .. } = self.stencil.tiling;
        let mut shape = fft.shape.clone();
        for (axis, &length) in self.axes.iter().zip(&stored[first_axis..]) {
            shape[fft.shape.len() - self.spec.modes.len() + axis] = length;
        }
        let grids = Output::scratch(cpu, fft.precision.complex(), &shape)?;
        let mut cells = grids.view();
        cells.layout.shape = fft.spectrum_shape();
        Ok((grids, cells))
    }

    /// The threads that spread or interpolate so many `items`.
    fn threads(&self, items: usize) -> usize {
        threads::count_for((self.cost.gridding * items as f64) as usize)
    }
}
