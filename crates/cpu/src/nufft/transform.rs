//! A plan, and the two transforms of a few batch items.

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec, Sign, Window};
use gridwave_hal::nufft::{NufftKind, NufftSpec};
use gridwave_hal::{Backend, Formula, Result, Shape, Sink, View};

use super::arrays::{Input, Output};
use super::cost::{Cost, cheapest_grid};
use super::deconvolution::Deconvolution;
use super::interpolate::Interpolate;
use super::lanes::{Real, native_cells};
use super::spread::Spread;
use super::stencil::Stencil;
use super::tiling::Tiling;
use crate::{Cpu, threads};

/// A transform with values of the real type `T`, for one set of points.
pub(super) struct Plan<T> {
    pub spec: NufftSpec,
    pub stencil: Stencil<T>,
    pub cost: Cost,
    /// The axes of the modes that the fine grid has. One with a single mode needs none: its
    /// exponentials are all 1.
    axes: Shape,
    deconvolution: Deconvolution,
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

        let deconvolution = Deconvolution::new::<T>(cpu, spec, &grid, &kept)?;
        Ok(Self { spec: spec.clone(), stencil, cost, axes: kept, deconvolution })
    }

    /// Spreads, transforms, and deconvolves.
    pub fn type1(&self, cpu: &Cpu, sign: Sign, source: &Formula, sink: &Sink) -> Result<()> {
        let (dtype, shape) = (source.dtype(), &sink.callback.shape);
        let fft = self.fft(NufftKind::Type1, sign, shape);
        let (mut grids, cells) = self.grids(cpu, &fft)?;
        T::with_lanes(Spread {
            cpu,
            stencil: &self.stencil,
            threads: self.threads(&source.shape),
            values: Input::new(cpu, source)?.elements(),
            grids: grids.elements(),
        })?;
        let grids = Formula::array(cells);
        match Output::target(sink).filter(|_| Deconvolution::suits_a_loop(&sink.target)) {
            Some(mut modes) => {
                cpu.fft(&cpu.plan_fft(&fft)?, &grids, None, sink)?;
                self.deconvolution.apply::<T>(None, modes.elements());
                Ok(())
            }
            None => {
                let sink = sink.after(self.deconvolution.fused(Formula::identity(shape, dtype)));
                cpu.fft(&cpu.plan_fft(&fft)?, &grids, None, &sink)
            }
        }
    }

    /// Deconvolves, transforms, and interpolates.
    pub fn type2(&self, cpu: &Cpu, sign: Sign, source: &Formula, sink: &Sink) -> Result<()> {
        let (dtype, shape) = (source.dtype(), &sink.callback.shape);
        let fft = self.fft(NufftKind::Type2, sign, &source.shape);
        let (mut grids, cells) = self.grids(cpu, &fft)?;
        let source = self.deconvolved(cpu, source)?;
        cpu.fft(&cpu.plan_fft(&fft)?, &source, None, &Sink::array(cells))?;

        let mut interpolate = |values: &mut Output| {
            let (stencil, threads) = (&self.stencil, self.threads(shape));
            let (grids, values) = (grids.elements(), values.elements());
            T::with_lanes(Interpolate { cpu, stencil, threads, grids, values })
        };
        if let Some(mut target) = Output::target(sink) {
            return interpolate(&mut target);
        }
        let mut values = Output::scratch(cpu, dtype, shape)?;
        interpolate(&mut values)?;
        cpu.map(&Formula::array(values.view()).then(&sink.callback), &sink.target)
    }

    /// The pruned FFT between fine grids and modes of the shape `[batch.., modes..]`.
    fn fft(&self, kind: NufftKind, sign: Sign, shape: &[usize]) -> FftSpec {
        let NufftSpec { precision, ref modes, order, .. } = self.spec;
        let fft_axis = |(&number, &cells): (&usize, &usize)| {
            let (whole, kept) = (Window::leading(cells), order.window(modes[number], cells));
            let (input, output) =
                if kind == NufftKind::Type1 { (whole, kept) } else { (kept, whole) };
            FftAxis { axis: shape.len() - modes.len() + number, length: cells, input, output }
        };
        let Tiling { first_axis, cells, .. } = self.stencil.tiling;
        let axes = self.axes.iter().zip(&cells[first_axis..]).map(fft_axis).collect();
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

    /// Memory for the fine grids of `fft`, and their cells within it.
    fn grids(&self, cpu: &Cpu, fft: &FftSpec) -> Result<(Output, View)> {
        let Tiling { first_axis, stored, .. } = self.stencil.tiling;
        let mut shape = fft.shape.clone();
        for (axis, &length) in fft.axes.iter().zip(&stored[first_axis..]) {
            shape[axis.axis] = length;
        }
        let grids = Output::scratch(cpu, fft.precision.complex(), &shape)?;
        let mut cells = grids.view();
        cells.layout.shape = fft.spectrum_shape();
        Ok((grids, cells))
    }

    /// The source of a type 2, times the deconvolution factors.
    fn deconvolved(&self, cpu: &Cpu, source: &Formula) -> Result<Formula> {
        if !source.as_array().is_some_and(|modes| Deconvolution::suits_a_loop(&modes)) {
            return Ok(self.deconvolution.fused(source.clone()));
        }
        let mut modes = Output::scratch(cpu, source.dtype(), &source.shape)?;
        self.deconvolution.apply::<T>(Some(Input::new(cpu, source)?.elements()), modes.elements());
        Ok(Formula::array(modes.view()))
    }

    /// The threads that spread or interpolate values of the shape `[batch.., points]`.
    fn threads(&self, shape: &[usize]) -> usize {
        let items: usize = shape[..shape.len() - 1].iter().product();
        threads::count_for((self.cost.gridding * items as f64) as usize)
    }
}
