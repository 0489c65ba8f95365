//! Runs a plan on a batch, a part at a time.

use gridwave_hal::fft::{FftAxis, FftKind, FftSpec, Sign};
use gridwave_hal::nufft::{NufftCall, NufftKind};
use gridwave_hal::{DType, Formula, Region, Result, Shape, Sink, View, regions};

use super::batch::Batch;
use super::fixed::FixedPoint;
use super::grid::Grids;
use super::interpolate;
use super::pencils::{self, Summation};
use super::permutation::TwoStepPermutation;
use super::plan::{Method, Plan};
use super::points::Points;
use super::reorder::reorder;
use super::strips::RowTransform;
use crate::hooks::is_too_wide;
use crate::{Gpu, clear, fft, map};

/// The scratch memory that a part of a batch may take. Smaller parts cost more launches, each of
/// which ends with an idle tail.
const SCRATCH_BYTES: usize = 768 << 20;
/// The bindings of a kernel's own at the points: three arrays of theirs and the grid. Fixed point
/// takes two more, and subtotals one. At the modes they are the FFT's tables, the factors and an
/// array of its own.
const POINT_BINDINGS: usize = 4;
const MODE_BINDINGS: usize = 3;

impl Plan {
    pub fn run(&self, gpu: &Gpu, call: &NufftCall, source: &Formula, sink: &Sink) -> Result<()> {
        let device = gpu.capabilities();
        let room = SCRATCH_BYTES.min(device.scratch_bytes());
        let is_fixed = FixedPoint::is_used(device, self.spec.precision, self.spec.deterministic);
        for region in regions(&call.sets.shape, room / self.bytes_per_item()) {
            let NufftCall { kind, sign, sets } = call.restricted(&region);
            let batch = Batch { sets: &sets, has_sets: self.points.sets > 1, section: None };
            let part = Part { plan: self, gpu, batch, sign, is_fixed };
            let (source, sink) = (source.restricted(&region), sink.restricted(&region));
            match kind {
                NufftKind::Type1 => part.type1(source, &sink)?,
                NufftKind::Type2 => part.type2(source, &sink)?,
            }
        }
        Ok(())
    }

    /// The axes that are left to the FFT. Strips transform the last one themselves.
    fn fft_axes(&self) -> usize {
        self.spec.modes.len() - usize::from(matches!(self.method, Method::Strips(_)))
    }

    /// One item between the FFT and the points: cells on the FFT's axes, and modes on any other.
    fn partial_shape(&self) -> Shape {
        let axes = self.fft_axes();
        let modes =
            (axes..self.spec.modes.len()).map(|axis| self.axis(NufftKind::Type1, axis).output.len);
        self.points.grid.cells[..axes].iter().copied().chain(modes).collect()
    }

    fn partial_dtype(&self) -> DType {
        match self.method {
            Method::Strips(_) => self.spec.precision.complex(),
            Method::Grid(_) => self.spec.dtype(),
        }
    }

    fn rows(&self, kind: NufftKind, sign: Sign) -> RowTransform {
        RowTransform { axis: self.axis(kind, 1), kind: self.spec.fft_kind(kind, sign) }
    }

    fn bytes_per_item(&self) -> usize {
        // The FFT of several axes keeps up to two smaller arrays beside the grid.
        let arrays = if matches!(self.method, Method::Strips(_)) { 1 } else { 3 };
        let elements =
            arrays * self.partial_shape().iter().product::<usize>() + 2 * self.points.count;
        elements * self.partial_dtype().size()
    }

    /// The pruned transform between the cells and the modes of `axis`.
    fn axis(&self, kind: NufftKind, axis: usize) -> FftAxis {
        self.spec.fft_axis(kind, axis, self.points.grid.cells[axis])
    }
}

/// The items that are transformed together.
struct Part<'a> {
    plan: &'a Plan,
    gpu: &'a Gpu<'a>,
    batch: Batch<'a>,
    sign: Sign,
    is_fixed: bool,
}

impl Part<'_> {
    fn type1(&self, values: Formula, modes: &Sink) -> Result<()> {
        let is_direct = self.plan.factors.is_none()
            && modes.callback.is_identity()
            && Grids::suits(self.gpu.capabilities(), &modes.target)
            && (modes.target.layout.offset == 0 || !self.is_fixed);
        if is_direct {
            return self.spread(values, &modes.target);
        }
        let partial = self.partial()?;
        match &self.sections(&partial)[..] {
            [] => self.spread(values, &partial)?,
            sections => sections.iter().try_for_each(|(part, cells)| {
                let own = self.gpu.scratch(cells.dtype, &cells.layout.shape)?;
                part.spread(values.clone(), &own)?;
                map::map(self.gpu, &Formula::array(own), cells)
            })?,
        }
        let partial = Formula::array(partial);
        let Some(factors) = &self.plan.factors else {
            return map::map(self.gpu, &partial.then(&modes.callback), &modes.target);
        };
        let complex = self.plan.spec.precision.complex();
        self.store(MODE_BINDINGS, complex, modes, |modes| {
            let deconvolve = factors.apply(Formula::identity(&modes.callback.shape, complex));
            self.transform(NufftKind::Type1, &partial, &modes.after(deconvolve))
        })
    }

    fn type2(&self, modes: Formula, values: &Sink) -> Result<()> {
        let suits = |array: &View| Grids::suits(self.gpu.capabilities(), array);
        let partial = match (&self.plan.factors, modes.as_array().filter(suits)) {
            (None, Some(grid)) => grid,
            (None, None) => map::evaluate(self.gpu, &modes)?,
            (Some(factors), _) => {
                let (modes, partial) =
                    (factors.apply(self.load(MODE_BINDINGS, modes)?), self.partial()?);
                self.transform(NufftKind::Type2, &modes, &Sink::array(partial.clone()))?;
                partial
            }
        };
        let (sections, shape) = (self.sections(&partial), &values.callback.shape);
        if !sections.is_empty() {
            let sums = clear::zeros(self.gpu, partial.dtype, shape)?;
            let adding = Sink::array(sums.clone())
                .after(Formula::identity(shape, sums.dtype).plus(sums.clone()));
            for (part, cells) in sections {
                part.interpolate(&map::evaluate(self.gpu, &Formula::array(cells))?, &adding)?;
            }
            return map::map(
                self.gpu,
                &Formula::array(sums).then(&values.callback),
                &values.target,
            );
        }
        self.store(POINT_BINDINGS, self.plan.spec.dtype(), values, |values| {
            self.interpolate(&partial, values)
        })
    }

    fn spread(&self, values: Formula, partial: &View) -> Result<()> {
        let Self { plan, gpu, batch, sign, is_fixed } = *self;
        match &plan.method {
            Method::Grid(pencils) => {
                // Reading a second array in a random order costs more than a pass over both.
                let values = match TwoStepPermutation::suits(&plan.points) && values.arrays() > 1 {
                    true => Formula::array(map::evaluate(gpu, &values)?),
                    false => self.load(POINT_BINDINGS + if is_fixed { 2 } else { 1 }, values)?,
                };
                let noise =
                    if is_fixed { plan.points.grid.room_for_noise(&plan.spec) } else { 0.0 };
                let summation = Summation { is_fixed, plain_terms: plan.plain_terms, noise };
                pencils::spread(gpu, &plan.points, pencils, batch, &values, partial, summation)
            }
            Method::Strips(strips) => {
                let rows = plan.rows(NufftKind::Type1, sign);
                let values = self.load(0, values)?;
                strips.spread(gpu, &plan.points, rows, batch, &values, partial)
            }
        }
    }

    fn interpolate(&self, partial: &View, values: &Sink) -> Result<()> {
        let Self { plan, gpu, batch, sign, .. } = *self;
        let pencils = match &plan.method {
            Method::Grid(pencils) => pencils,
            Method::Strips(strips) => {
                let rows = plan.rows(NufftKind::Type2, sign);
                return strips.interpolate(gpu, &plan.points, rows, partial, batch, values);
            }
        };
        let interpolate = |points: &Points, values: &Sink| {
            if pencils.has_matrices() && pencils.interpolates {
                pencils::matrices::interpolate(gpu, points, pencils, partial, batch, values)
            } else if pencils::suits_interpolation(gpu.capabilities(), points, pencils) {
                pencils::interpolate(gpu, points, pencils, partial, batch, values)
            } else {
                interpolate::interpolate(gpu, points, partial, batch, values)
            }
        };
        if !TwoStepPermutation::suits(&plan.points) {
            return interpolate(&plan.points, values);
        }
        let permutation = match plan.permutation.get() {
            Some(permutation) => permutation,
            None => TwoStepPermutation::new(&gpu.lasting(), &plan.points)
                .map(|new| plan.permutation.get_or_init(|| new))?,
        };
        let waiting = gpu.scratch(partial.dtype, &values.callback.shape)?;
        let points = Points { order: permutation.slots.clone(), ..plan.points.clone() };
        interpolate(&points, &Sink::array(waiting.clone()))?;
        reorder(gpu, batch, &Formula::array(waiting), &permutation.places, values)
    }

    /// If the C-ordered `grid` of the only item cannot be bound: runs of its cells, each with the part that takes it.
    fn sections(&self, grid: &View) -> Vec<(Self, View)> {
        let (len, most) =
            (grid.layout.len(), self.gpu.capabilities().bindable_bytes() / grid.dtype.size());
        if len <= most || Grids::suits(self.gpu.capabilities(), grid) {
            return Vec::new();
        }
        let flat = View::contiguous(grid.buffer.clone(), grid.dtype, &[len]);
        let section = |cells: Region| {
            let batch = Batch { section: Some([cells[0].start, len]), ..self.batch };
            (Self { batch, ..*self }, flat.restricted(&cells))
        };
        regions(&[len], most).map(section).collect()
    }

    fn partial(&self) -> Result<View> {
        let shape = [&self.batch.sets.shape[..], &self.plan.partial_shape()].concat();
        self.gpu.scratch(self.plan.partial_dtype(), &shape)
    }

    /// `source`, computed first if a kernel with so many bindings of its `own` could not read it.
    fn load(&self, own: usize, source: Formula) -> Result<Formula> {
        let device = self.gpu.capabilities();
        if own + source.arrays() <= device.max_bindings
            && !is_too_wide(device, &[&source], None, &|_| false)
        {
            return Ok(source);
        }
        map::evaluate(self.gpu, &source).map(Formula::array)
    }

    /// Lets `fill` write results of a `dtype` to `sink`, through an array if it could not bind the sink's.
    fn store(
        &self,
        own: usize,
        dtype: DType,
        sink: &Sink,
        fill: impl FnOnce(&Sink) -> Result<()>,
    ) -> Result<()> {
        let device = self.gpu.capabilities();
        if own + sink.callback.arrays() < device.max_bindings
            && !is_too_wide(device, &[], Some(sink), &|_| false)
        {
            return fill(sink);
        }
        let results = self.gpu.scratch(dtype, &sink.callback.shape)?;
        fill(&Sink::array(results.clone()))?;
        map::map(self.gpu, &Formula::array(results).then(&sink.callback), &sink.target)
    }

    fn transform(&self, kind: NufftKind, source: &Formula, sink: &Sink) -> Result<()> {
        let axis =
            |axis| FftAxis { axis: self.batch.sets.rank() + axis, ..self.plan.axis(kind, axis) };
        let spec = FftSpec {
            kind: match self.plan.method {
                Method::Strips(_) => FftKind::Complex(self.sign),
                Method::Grid(_) => self.plan.spec.fft_kind(kind, self.sign),
            },
            precision: self.plan.spec.precision,
            shape: source.shape.clone(),
            axes: (0..self.plan.fft_axes()).map(axis).collect(),
            scale: 1.0,
            is_planned: self.plan.spec.batch.is_none(),
        };
        fft::Transform::of_grid(self.gpu, spec)?.run(self.gpu, source, None, sink)
    }
}
