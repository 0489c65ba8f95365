//! A plan, and the two transforms of a few batch items.

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec, Sign, Window};
use gridwave_hal::nufft::{NufftKind, NufftSpec};
use gridwave_hal::{Backend, Buffer, Formula, Layout, Result, Shape, Sink, View};

use super::arrays::{Input, Output};
use super::cost::{Cost, cheapest_grid};
use super::interpolate::Interpolate;
use super::lanes::{Real, native_cells};
use super::spread::Spread;
use super::stencil::Stencil;
use crate::{Cpu, threads};

/// A transform with values of the real type `T`, for one set of points.
pub(super) struct Plan<T> {
    pub spec: NufftSpec,
    pub stencil: Stencil<T>,
    pub cost: Cost,
    axes: Vec<Axis>,
}

/// An axis that the fine grid has. One with a single mode needs none: its exponentials are all 1.
struct Axis {
    /// Its place among the axes of the modes.
    number: usize,
    cells: usize,
    /// The deconvolution factor of each mode.
    factors: Buffer,
}

impl<T: Real> Plan<T> {
    /// The plan for points with these finite `coordinates`.
    pub fn new(cpu: &Cpu, spec: &NufftSpec, coordinates: &[Input]) -> Result<Self> {
        let mut kept: Shape = (0..spec.modes.len()).filter(|&axis| spec.modes[axis] > 1).collect();
        if kept.is_empty() {
            kept.push(0);
        }
        let modes = kept.iter().map(|&axis| spec.modes[axis]).collect();
        let (grid, cost) =
            cheapest_grid(&NufftSpec { modes, ..spec.clone() }, coordinates[0].len())?;

        let axes: Vec<&Input> = kept.iter().map(|&axis| &coordinates[axis]).collect();
        let stencil = Stencil::new(cpu, &grid, &axes, spec.period, native_cells::<T>())?;

        let axis = |(&number, &cells): (&usize, &usize)| {
            let mut factors = cpu.heap.scratch(spec.modes[number])?;
            grid.kernel.fill_deconvolution(&mut factors, cells, spec.order, T::round_from);
            Ok(Axis { number, cells, factors: factors.into_buffer() })
        };
        let axes = kept.iter().zip(&grid.cells).map(axis).collect::<Result<_>>()?;
        Ok(Self { spec: spec.clone(), stencil, cost, axes })
    }

    /// Spreads, transforms, and deconvolves as the modes are stored.
    pub fn type1(&self, cpu: &Cpu, sign: Sign, source: &Formula, sink: &Sink) -> Result<()> {
        let (dtype, shape) = (source.dtype(), &sink.callback.shape);
        let fft = self.fft(NufftKind::Type1, sign, shape);
        let mut grids = Output::scratch(cpu, dtype, &fft.shape)?;
        T::with_lanes(Spread {
            cpu,
            stencil: &self.stencil,
            threads: self.threads(&source.shape),
            values: Input::new(cpu, source)?.elements(),
            grids: grids.elements(),
        })?;
        let sink = sink.after(self.deconvolved(Formula::identity(shape, dtype)));
        cpu.fft(&cpu.plan_fft(&fft)?, &Formula::array(grids.view()), None, &sink)
    }

    /// Deconvolves as the modes are loaded, transforms, and interpolates.
    pub fn type2(&self, cpu: &Cpu, sign: Sign, source: &Formula, sink: &Sink) -> Result<()> {
        let (dtype, shape) = (source.dtype(), &sink.callback.shape);
        let fft = self.fft(NufftKind::Type2, sign, &source.shape);
        let mut grids = Output::scratch(cpu, dtype, &fft.output_shape())?;
        let source = self.deconvolved(source.clone());
        cpu.fft(&cpu.plan_fft(&fft)?, &source, None, &Sink::array(grids.view()))?;

        let mut interpolate = |values: &mut Output| {
            let (stencil, threads) = (&self.stencil, self.threads(shape));
            let (grids, values) = (grids.elements(), values.elements());
            T::with_lanes(Interpolate { cpu, stencil, threads, grids, values })
        };
        if let Some(mut target) =
            Output::target(&sink.target).filter(|_| sink.callback.is_identity())
        {
            return interpolate(&mut target);
        }
        let mut values = Output::scratch(cpu, dtype, shape)?;
        interpolate(&mut values)?;
        cpu.map(&Formula::array(values.view()).then(&sink.callback), &sink.target)
    }

    /// The pruned FFT between fine grids and modes of the shape `[batch.., modes..]`.
    fn fft(&self, kind: NufftKind, sign: Sign, shape: &[usize]) -> FftSpec {
        let NufftSpec { precision, ref modes, order, .. } = self.spec;
        let fft_axis = |&Axis { number, cells, .. }: &Axis| {
            let (whole, kept) = (Window::leading(cells), order.window(modes[number], cells));
            let (input, output) =
                if kind == NufftKind::Type1 { (whole, kept) } else { (kept, whole) };
            FftAxis { axis: shape.len() - modes.len() + number, length: cells, input, output }
        };
        let axes = self.axes.iter().map(fft_axis).collect();
        let mut fft = FftSpec {
            kind: FftKind::Complex(sign),
            precision,
            shape: shape.into(),
            axes,
            scale: 1.0,
        };
        for axis in &fft.axes {
            fft.shape[axis.axis] = axis.input.len;
        }
        fft
    }

    /// `modes`, of the shape `[batch.., modes..]`, times the factors of every axis.
    fn deconvolved(&self, modes: Formula) -> Formula {
        let batch_rank = modes.shape.len() - self.spec.modes.len();
        self.axes.iter().fold(modes, |modes, axis| {
            let layout = Layout::along(&modes.shape, batch_rank + axis.number);
            modes.times(View { buffer: axis.factors.clone(), dtype: T::DTYPE, layout })
        })
    }

    /// The threads that spread or interpolate values of the shape `[batch.., points]`.
    fn threads(&self, shape: &[usize]) -> usize {
        let items: usize = shape[..shape.len() - 1].iter().product();
        threads::count_for((self.cost.gridding * items as f64) as usize)
    }
}
