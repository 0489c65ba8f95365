//! NUFFTs of types 1 and 2.
//!
//! A plan folds its points onto a fine grid and sorts them. A transform then takes one of two ways:
//!
//! - **Through the grid:** spreading or interpolation, by [`pencils`] or [`interpolate`], and an
//!   FFT that skips the lines outside the modes and deconvolves as it stores or loads them.
//! - **By strips**, for sparse points in two dimensions, where the grid's traffic would be most of
//!   the time: [`strips`] joins the spreading to the FFT along rows, so the fine grid never exists.

mod choice;
mod deconvolution;
mod fold;
mod interpolate;
mod pencils;
mod points;
mod reorder;
mod sort;
mod strips;
mod weights;

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec, Sign, Window};
use gridwave_hal::nufft::{NufftKind, NufftSpec};
use gridwave_hal::{Formula, Result, Shape, Sink, View, regions};

pub use self::deconvolution::{Deconvolution, Key};
use self::pencils::Pencils;
use self::points::Points;
use self::strips::Strips;
use crate::{Gpu, fft};

/// The scratch memory that a part of a batch may take. Smaller parts cost more launches, each of
/// which ends with an idle tail.
const SCRATCH_BYTES: usize = 768 << 20;

enum Method {
    Grid(Pencils),
    Strips(Strips),
}

pub struct Plan {
    spec: NufftSpec,
    points: Points,
    method: Method,
    factors: Deconvolution,
}

impl Plan {
    pub fn new(gpu: &Gpu, spec: &NufftSpec, coordinates: &[View]) -> Result<Self> {
        let count = coordinates[0].layout.len();
        let mut chosen = None;
        if let Some(grid) = choice::for_strips(gpu.capabilities(), spec, count) {
            let points = sort::sort(gpu, spec, coordinates, &Strips::bins(&grid), grid)?;
            chosen = Strips::new(gpu, &points)?.map(|strips| (points, Method::Strips(strips)));
        }
        let (points, method) = match chosen {
            Some(chosen) => chosen,
            None => {
                let grid = choice::for_grid(spec, count)?;
                let pencils = Pencils::new(spec.precision, &grid);
                (
                    sort::sort(gpu, spec, coordinates, &pencils.bins(&grid), grid)?,
                    Method::Grid(pencils),
                )
            }
        };
        let factors = Deconvolution::new(gpu, spec, &points.grid)?;
        Ok(Self { spec: spec.clone(), points, method, factors })
    }

    pub fn largest_coordinate(&self) -> f64 {
        self.points.largest_coordinate
    }

    pub fn run(
        &self,
        gpu: &Gpu,
        kind: NufftKind,
        sign: Sign,
        source: &Formula,
        sink: &Sink,
    ) -> Result<()> {
        let at_points = if kind == NufftKind::Type1 { &source.shape } else { &sink.callback.shape };
        let batch = &at_points[..at_points.len() - 1];
        let device = gpu.capabilities();
        // The pool may give a block an eighth larger than asked, which must still be bound whole.
        let room = SCRATCH_BYTES.min(device.max_binding_bytes / 4 * 3).min(device.memory_bytes / 8);
        for region in regions(batch, room / self.bytes_per_item()) {
            let (source, sink) = (source.restricted(&region), sink.restricted(&region));
            let batch = &source.shape[..batch.len()];
            let shape = [batch, &self.partial_shape()].concat();
            let partial = gpu.scratch(self.spec.precision.complex(), &shape)?;
            match kind {
                NufftKind::Type1 => self.type1(gpu, sign, &source, partial, &sink)?,
                NufftKind::Type2 => self.type2(gpu, sign, source, partial, &sink)?,
            }
        }
        Ok(())
    }

    fn type1(
        &self,
        gpu: &Gpu,
        sign: Sign,
        values: &Formula,
        partial: View,
        modes: &Sink,
    ) -> Result<()> {
        match &self.method {
            Method::Grid(pencils) => pencils::spread(gpu, &self.points, pencils, values, &partial)?,
            Method::Strips(strips) => {
                strips.spread(
                    gpu,
                    &self.points,
                    (self.axis(NufftKind::Type1, 1), sign),
                    values,
                    &partial,
                )?;
            }
        }
        let complex = self.spec.precision.complex();
        let sink =
            modes.after(self.factors.apply(Formula::identity(&modes.callback.shape, complex)));
        self.transform(gpu, NufftKind::Type1, sign, &Formula::array(partial), &sink)
    }

    fn type2(
        &self,
        gpu: &Gpu,
        sign: Sign,
        modes: Formula,
        partial: View,
        values: &Sink,
    ) -> Result<()> {
        let (source, sink) = (self.factors.apply(modes), Sink::array(partial.clone()));
        self.transform(gpu, NufftKind::Type2, sign, &source, &sink)?;
        match &self.method {
            Method::Grid(pencils)
                if pencils::suits_interpolation(gpu.capabilities(), &self.points, pencils) =>
            {
                pencils::interpolate(gpu, &self.points, pencils, &partial, values)
            }
            Method::Grid(_) => interpolate::interpolate(gpu, &self.points, &partial, values),
            Method::Strips(strips) => strips.interpolate(
                gpu,
                &self.points,
                (self.axis(NufftKind::Type2, 1), sign),
                &partial,
                values,
            ),
        }
    }

    /// The axes that are left to the FFT. Strips transform the last one themselves.
    fn fft_axes(&self) -> usize {
        self.spec.modes.len() - usize::from(matches!(self.method, Method::Strips(_)))
    }

    /// One item between the FFT and the points: cells on the FFT's axes, and modes on any other.
    fn partial_shape(&self) -> Shape {
        let axes = self.fft_axes();
        self.points.grid.cells[..axes].iter().chain(&self.spec.modes[axes..]).copied().collect()
    }

    fn bytes_per_item(&self) -> usize {
        // The FFT of several axes keeps up to two smaller arrays beside the grid.
        let arrays = if matches!(self.method, Method::Strips(_)) { 1 } else { 3 };
        let elements =
            arrays * self.partial_shape().iter().product::<usize>() + 2 * self.points.count;
        elements * self.spec.precision.complex().size()
    }

    /// The pruned transform between the cells and the modes of `axis`.
    fn axis(&self, kind: NufftKind, axis: usize) -> FftAxis {
        let length = self.points.grid.cells[axis];
        let (cells, modes) =
            (Window::leading(length), self.spec.order.window(self.spec.modes[axis], length));
        let (input, output) =
            if kind == NufftKind::Type1 { (cells, modes) } else { (modes, cells) };
        FftAxis { axis, length, input, output }
    }

    fn transform(
        &self,
        gpu: &Gpu,
        kind: NufftKind,
        sign: Sign,
        source: &Formula,
        sink: &Sink,
    ) -> Result<()> {
        let batch_rank = source.shape.len() - self.spec.modes.len();
        let axis = |axis| FftAxis { axis: batch_rank + axis, ..self.axis(kind, axis) };
        let spec = FftSpec {
            kind: FftKind::Complex(sign),
            precision: self.spec.precision,
            shape: source.shape.clone(),
            axes: (0..self.fft_axes()).map(axis).collect(),
            scale: 1.0,
        };
        fft::run(gpu, &*fft::plan(gpu, &spec)?, (source, None), spec.scale, sink)
    }
}
