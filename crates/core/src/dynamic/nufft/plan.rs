//! Every kind of plan, as a map between its points and some other side.

use std::f64::consts::TAU;
use std::sync::Arc;

use gridwave_hal::nufft::{NufftKind, Purpose, SpreadKernel, gridding_kernel};
use gridwave_hal::{Cache, Precision, Scalar, Shape};

use super::gradients::{Gradients, Role};
use super::half::Half;
use super::mapping::Mapping;
use super::operator::Operator;
use super::periodic::Periodic;
use super::points::Points;
use super::type3::Scattered;
use super::waves::rounded;
use crate::dynamic::destination::Destination;
use crate::dynamic::input::Values;
use crate::dynamic::site::Site;
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::Term;
use crate::error::{during, invalid, require};
use crate::options::NufftOptions;
use crate::{Device, Result, Sign};

/// The shapes of input for which a plan keeps its steps.
const KEPT_OPERATORS: usize = 16;

/// The way between a plan's points and its other side.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    /// Type 1, spreading, or type 3.
    FromPoints,
    /// Type 2, interpolation, or the transposed type 3.
    ToPoints,
}

impl Direction {
    /// The other way.
    pub fn reversed(self) -> Self {
        if self == Self::FromPoints { Self::ToPoints } else { Self::FromPoints }
    }
}

/// What lies opposite the points.
enum Other {
    Modes(Arc<Periodic>),
    Half(Arc<Half>),
    Cells(Arc<Periodic>, Arc<SpreadKernel>),
    Frequencies(Arc<Scattered>),
}

/// A NUFFT or gridding plan in either precision.
pub struct Plan {
    other: Other,
    tolerance: f64,
    operators: Cache<(Direction, Sign, Shape), Arc<Operator>>,
}

impl Plan {
    /// As [`NufftPlan::new`](crate::nufft::NufftPlan::new).
    pub fn for_modes(
        precision: Precision,
        points: &[Tensor],
        modes: &[usize],
        options: &NufftOptions,
    ) -> Result<Self> {
        Self::planned("nufft.plan", points, |points| {
            let spec = Periodic::checked_spec(precision, &points, modes, "modes", options)?;
            let plan = Periodic::new(spec, &points)?;
            Ok((plan.reached(modes, &points, options)?, Other::Modes(Arc::new(plan))))
        })
    }

    /// As [`RealNufftPlan::new`](crate::nufft::RealNufftPlan::new).
    pub fn for_half_modes(
        precision: Precision,
        points: &[Tensor],
        modes: &[usize],
        options: &NufftOptions,
    ) -> Result<Self> {
        Self::planned("nufft.plan", points, |points| {
            let spec = Periodic::checked_spec(precision, &points, modes, "modes", options)?;
            let half = Half::new(spec, &points)?;
            Ok((half.plan.reached(modes, &points, options)?, Other::Half(Arc::new(half))))
        })
    }

    /// As [`GriddingPlan::new`](crate::nufft::GriddingPlan::new).
    pub fn for_cells(
        precision: Precision,
        points: &[Tensor],
        cells: &[usize],
        options: &NufftOptions,
    ) -> Result<Self> {
        Self::planned("gridding.plan", points, |points| {
            let mut spec = Periodic::checked_spec(precision, &points, cells, "cells", options)?;
            let kernel = gridding_kernel(cells.len(), spec.tolerance);
            let least = 2 * kernel.width();
            require!(
                cells.iter().all(|&length| length >= least),
                "the cells are {cells:?} but the kernel for a tolerance of {:e} needs {least} on \
                 each axis; use more cells or a looser tolerance",
                spec.tolerance
            );
            spec.purpose = Purpose::Gridding(Arc::clone(&kernel));
            let plan = Periodic::new(spec, &points)?;
            Ok((plan.reached(cells, &points, options)?, Other::Cells(Arc::new(plan), kernel)))
        })
    }

    /// As [`Type3Plan::new`](crate::nufft::Type3Plan::new). It goes on reading the arrays.
    pub fn for_frequencies(
        precision: Precision,
        points: &[Tensor],
        frequencies: &[Tensor],
        options: &NufftOptions,
    ) -> Result<Self> {
        Self::planned("nufft.type3_plan", points, |points| {
            let plan = Scattered::new(precision, [points, Points::new(frequencies)?], options)?;
            Ok((plan.tolerance, Other::Frequencies(Arc::new(plan))))
        })
    }

    /// `plan` gives the tolerance that is reached, and the other side.
    fn planned(
        name: &'static str,
        points: &[Tensor],
        plan: impl FnOnce(Points) -> Result<(f64, Other)>,
    ) -> Result<Self> {
        during(name, || {
            let points = Points::new(points)?;
            let (device, shape) = (&points.device, points.shape());
            let _span =
                tracing::info_span!("plan", %device, nufft = name, points = ?shape).entered();
            let (tolerance, other) = plan(points)?;
            Ok(Self { other, tolerance, operators: Cache::new(KEPT_OPERATORS) })
        })
    }

    /// Transforms `input` into a new array. Gridding has no sign.
    pub fn run(&self, direction: Direction, sign: Sign, input: Values<'_>) -> Result<Tensor> {
        during(self.names(direction)[0], || {
            if let Some(operator) = self.operator_for(direction, sign, input) {
                return operator.run(input);
            }
            let mapping = self.mapping(direction, sign);
            let (source, ends) = mapping.fit(input)?;
            let view = ends.run_formula(source, &|source, sink| mapping.execute(&source, &sink))?;
            Ok(Tensor::new(view, &ends.device))
        })
    }

    /// The same into `output`.
    pub fn run_into(
        &self,
        direction: Direction,
        sign: Sign,
        input: Values<'_>,
        mut output: Destination<'_>,
    ) -> Result<()> {
        during(self.names(direction)[1], || {
            if let Some(operator) = self.operator_for(direction, sign, input) {
                return operator.run_into(input, output);
            }
            let mapping = self.mapping(direction, sign);
            let (source, ends) = mapping.fit(input)?;
            ends.check_output(&mut output)?;
            ends.write_formula(source, output, &|source, sink| mapping.execute(&source, &sink))
        })
    }

    /// The transform for a `batch` of this shape.
    pub fn operator(&self, direction: Direction, sign: Sign, batch: &[usize]) -> Result<Operator> {
        Operator::new(self.mapping(direction, sign), batch)
    }

    /// The gradients of a transform with respect to the points, or else to the frequencies.
    /// The first axis counts the coordinates.
    pub fn gradients(
        &self,
        direction: Direction,
        sign: Sign,
        of_points: bool,
        [input, cotangent]: [&Term; 2],
    ) -> Result<Tensor> {
        let towards = if of_points { Direction::ToPoints } else { Direction::FromPoints };
        let role = if direction == towards { Role::Outputs } else { Role::Inputs };
        let mapping = self.mapping(towards, sign);
        let precision = mapping.precision;
        let compute = |sets, dimensions, coordinate: &dyn Fn(&Site, usize) -> Term| {
            Gradients { mapping, sign, role, sets, dimensions, coordinate }
                .compute(input, cotangent)
        };
        match (&self.other, role) {
            (Other::Modes(plan), _) if of_points => {
                let (periods, dimensions) = (&plan.spec.periods, plan.spec.modes.len());
                let wavenumber = |site: &Site, axis: usize| {
                    let unit =
                        Term::scalar(Scalar::Real(TAU / periods[axis].length), precision.real());
                    site.cycles(site.axes.len() - dimensions + axis, precision.real()) * unit
                };
                let names = ["nufft.type1_point_gradients", "nufft.type2_point_gradients"];
                during(names[direction as usize], || {
                    compute(&plan.sets[..], dimensions, &wavenumber)
                })
            }
            (Other::Frequencies(plan), role) => {
                let (from, to) = (&plan.sides[towards as usize], &plan.sides[1 - towards as usize]);
                let largest = plan.largest[towards as usize];
                let coordinate = |_: &Site, axis| rounded(&from.term(axis), largest, precision);
                let name = match role {
                    Role::Inputs => "nufft.type3_point_gradients",
                    Role::Outputs => "nufft.type3_frequency_gradients",
                };
                during(name, || compute(to.sets(), from.axes.len(), &coordinate))
            }
            _ => Err(invalid!("this side of the plan has no gradient")),
        }
    }

    /// The error that the plan stays under.
    pub fn tolerance(&self) -> f64 {
        self.tolerance
    }

    /// As [`GriddingPlan::kernel_width`](crate::nufft::GriddingPlan::kernel_width).
    pub fn kernel_width(&self) -> Result<usize> {
        Ok(self.kernel()?.width())
    }

    /// As [`GriddingPlan::kernel_spectrum`](crate::nufft::GriddingPlan::kernel_spectrum).
    pub fn kernel_spectrum(&self, frequency: f64) -> Result<f64> {
        during("gridding.kernel_spectrum", || {
            require!(
                frequency.abs() <= 0.5,
                "the frequency is {frequency}; give one from -0.5 to 0.5 cycles per cell"
            );
            Ok(self.kernel()?.spectrum([frequency])[0])
        })
    }

    /// The device of the points.
    pub fn device(&self) -> &Device {
        match &self.other {
            Other::Modes(plan) | Other::Cells(plan, _) => &plan.device,
            Other::Half(half) => &half.plan.device,
            Other::Frequencies(plan) => &plan.sides[0].device,
        }
    }

    /// The shape of one item of the input.
    pub(crate) fn item_shape(&self, direction: Direction) -> &[usize] {
        let plan = match &self.other {
            Other::Frequencies(plan) => {
                let side = &plan.sides[direction as usize];
                return &side.shape()[side.sets().len()..];
            }
            Other::Modes(plan) | Other::Cells(plan, _) => plan,
            Other::Half(half) if direction == Direction::ToPoints => return &half.kept,
            Other::Half(half) => &half.plan,
        };
        if direction == Direction::ToPoints {
            &plan.spec.modes
        } else {
            std::slice::from_ref(&plan.count)
        }
    }

    /// The modes that it was made for, of which a plan for real values keeps half.
    pub(crate) fn modes(&self) -> &[usize] {
        if let Other::Half(half) = &self.other {
            &half.modes
        } else {
            self.item_shape(Direction::ToPoints)
        }
    }

    /// The way of a type 3, in a few words.
    pub(crate) fn method(&self) -> String {
        if let Other::Frequencies(plan) = &self.other { plan.method() } else { String::new() }
    }

    /// Refuses new `points` on another device.
    pub(crate) fn require_own(&self, points: &[Tensor]) -> Result<()> {
        Points::new(points)?.device.require_same("the new points are", self.device(), "the plan is")
    }

    fn kernel(&self) -> Result<&SpreadKernel> {
        let Other::Cells(_, kernel) = &self.other else {
            return Err(invalid!("this is no gridding plan"));
        };
        Ok(kernel)
    }

    fn mapping(&self, direction: Direction, sign: Sign) -> Mapping {
        let kind = [NufftKind::Type1, NufftKind::Type2][direction as usize];
        match &self.other {
            Other::Modes(plan) => plan.mapping(kind, sign),
            Other::Half(half) => half.mapping(kind, sign),
            Other::Cells(plan, _) => plan.mapping(kind, Sign::Plus),
            Other::Frequencies(plan) => plan.mapping(direction as usize, sign),
        }
    }

    /// The kept operator that takes `input` as it is, if that is a plain array which fits.
    pub fn operator_for(
        &self,
        direction: Direction,
        sign: Sign,
        input: Values<'_>,
    ) -> Option<Arc<Operator>> {
        let (_, shape) = input.plain_on(self.device())?;
        let key = (direction, sign, Shape::from_slice(shape));
        self.operators.get(&key).or_else(|| {
            let operator =
                self.operator(direction, sign, shape.strip_suffix(self.item_shape(direction))?);
            let operator =
                Arc::new(operator.ok().filter(|made| *made.ends.input_shape() == key.2)?);
            self.operators.insert(key, Arc::clone(&operator), 1);
            Some(operator)
        })
    }

    /// What errors call a run into a new array, and one into a given array.
    fn names(&self, direction: Direction) -> [&'static str; 2] {
        match (&self.other, direction) {
            (Other::Modes(_) | Other::Half(_), Direction::FromPoints) => {
                ["nufft.type1", "nufft.type1_into"]
            }
            (Other::Modes(_) | Other::Half(_), _) => ["nufft.type2", "nufft.type2_into"],
            (Other::Cells(..), Direction::FromPoints) => {
                ["gridding.spread", "gridding.spread_into"]
            }
            (Other::Cells(..), _) => ["gridding.interpolate", "gridding.interpolate_into"],
            (Other::Frequencies(_), _) => ["nufft.type3", "nufft.type3_into"],
        }
    }
}
