//! A NUFFT of any kind to run on random data: its plan, its shapes and its promise.

use std::f64::consts::TAU;
use std::fmt;

use gridwave::nufft::{GriddingPlan, ModeOrder, NufftOptions, NufftPlan, RealNufftPlan, Type3Plan};
use gridwave::{Device, Sign};
use gridwave_support::{Random, Result};

use super::coordinates::{Coordinates, Width, with_arrays};
use super::plan::{Plan, Way, is_staged};
use crate::check::Precision;
use crate::storage::Storage;

/// What lies on the other side from the points.
#[derive(Clone)]
pub enum Target {
    Modes(Vec<usize>),
    /// Gridding. Its accuracy is that of the NUFFT, with half as many modes, that it is a part of.
    Cells(Vec<usize>),
    Frequencies(Coordinates),
}

#[derive(Clone)]
pub struct Problem {
    pub points: Coordinates,
    pub target: Target,
    /// Of the inputs. That of the outputs also takes in the sets.
    pub batch: Vec<usize>,
    pub tolerance: f64,
    /// Of the way from the points.
    pub sign: Sign,
    pub order: ModeOrder,
    /// None, one for all axes, or one for each.
    pub periods: Vec<f64>,
    /// Those that leave the exact result alone.
    pub options: NufftOptions,
    /// Of the inputs.
    pub storage: Storage,
}

impl Problem {
    pub fn new(points: Vec<Vec<f64>>, target: Target, tolerance: f64) -> Self {
        Self {
            points: Coordinates::new(points),
            target,
            batch: Vec::new(),
            tolerance,
            sign: Sign::Plus,
            order: ModeOrder::Centred,
            periods: Vec::new(),
            options: NufftOptions::new(),
            storage: Storage::Contiguous,
        }
    }

    /// One transform of each of the types 1 and 2, at the given points.
    pub fn at(points: Vec<Vec<f64>>, modes: &[usize], tolerance: f64) -> Self {
        Self::new(points, Target::Modes(modes.to_vec()), tolerance)
    }

    /// The same at `count` uniformly random points.
    pub fn uniform(count: usize, modes: &[usize], tolerance: f64) -> Self {
        Self::at(Random::new(count as u64).points(modes.len(), count), modes, tolerance)
    }

    /// One type 3.
    pub fn between(points: Vec<Vec<f64>>, frequencies: Vec<Vec<f64>>, tolerance: f64) -> Self {
        Self::new(points, Target::Frequencies(Coordinates::new(frequencies)), tolerance)
    }

    /// The first type 3 that `device` takes through a grid, among those for a growing count.
    pub fn staged<T: Precision>(device: &Device, problem: impl Fn(usize) -> Self) -> Result<Self> {
        // The last has too many terms for a direct sum.
        for problem in (0..8).map(|doublings| problem(1000 << doublings)) {
            if is_staged(&problem.type3_plan::<T>(device)?) {
                return Ok(problem);
            }
        }
        Err(format!("{} is direct at every count", problem(1000)).into())
    }

    pub fn batch(self, batch: &[usize]) -> Self {
        Self { batch: batch.to_vec(), ..self }
    }

    /// With points of this precision, whatever that of the values is.
    pub fn width(mut self, width: Width) -> Self {
        self.points.width = width;
        self
    }

    pub fn deterministic(self) -> Self {
        Self { options: self.options.deterministic(true), ..self }
    }

    /// The frequencies of a type 3.
    pub fn frequencies(&mut self) -> &mut Coordinates {
        let Target::Frequencies(frequencies) = &mut self.target else { panic!("not a type 3") };
        frequencies
    }

    pub fn plan<T: Precision>(&self, device: &Device) -> Result<NufftPlan<T>> {
        let (modes, options) = (self.modes(), self.all_options());
        Ok(with_arrays!(self.points, T, device, |x| NufftPlan::new(x, &modes, &options)?))
    }

    pub fn real_plan<T: Precision>(&self, device: &Device) -> Result<RealNufftPlan<T>> {
        let (modes, options) = (self.modes(), self.all_options());
        Ok(with_arrays!(self.points, T, device, |x| RealNufftPlan::new(x, &modes, &options)?))
    }

    pub fn gridding_plan<T: Precision>(&self, device: &Device) -> Result<GriddingPlan<T>> {
        let (cells, options) = (self.item(Way::ToPoints), self.all_options());
        Ok(with_arrays!(self.points, T, device, |x| GriddingPlan::new(x, &cells, &options)?))
    }

    pub fn type3_plan<T: Precision>(&self, device: &Device) -> Result<Type3Plan<T>> {
        let Target::Frequencies(frequencies) = &self.target else { panic!("not a type 3") };
        Ok(with_arrays!(self.points, T, device, |x| {
            with_arrays!(frequencies, T, device, |t| Type3Plan::new(x, t, &self.all_options())?)
        }))
    }

    /// The plan of the kind that the target calls for.
    pub fn any_plan<T: Precision>(&self, device: &Device) -> Result<Plan<T>> {
        Ok(match self.target {
            Target::Modes(_) => Plan::Modes(self.plan(device)?),
            Target::Cells(_) => Plan::Cells(self.gridding_plan(device)?),
            Target::Frequencies(_) => Plan::Frequencies(self.type3_plan(device)?),
        })
    }

    /// The same, with a refusal as the library's own error.
    pub fn outcome<T: Precision>(&self, device: &Device) -> Result<gridwave::Result<Plan<T>>> {
        match self.any_plan(device) {
            Ok(plan) => Ok(Ok(plan)),
            Err(error) => Ok(Err(*error.downcast::<gridwave::Error>()?)),
        }
    }

    /// A way with its sign.
    pub fn signed(&self, way: Way) -> (Way, Sign) {
        let is_plus = (self.sign == Sign::Plus) == (way == Way::FromPoints);
        (way, if is_plus { Sign::Plus } else { Sign::Minus })
    }

    /// The shape of the modes, or the count of the frequencies.
    pub fn modes(&self) -> Vec<usize> {
        match &self.target {
            Target::Modes(modes) => modes.clone(),
            Target::Cells(cells) => cells.iter().map(|cells| cells / 2).collect(),
            Target::Frequencies(frequencies) => vec![frequencies.count()],
        }
    }

    /// The shape of one item of the plan's input.
    pub fn item(&self, way: Way) -> Vec<usize> {
        match (way, &self.target) {
            (Way::FromPoints, _) => vec![self.points.count()],
            (Way::ToPoints, Target::Cells(cells)) => cells.clone(),
            (Way::ToPoints, _) => self.modes(),
        }
    }

    pub fn input_shape(&self, way: Way) -> Vec<usize> {
        [self.batch.clone(), self.item(way)].concat()
    }

    pub fn output_shape(&self, way: Way) -> Vec<usize> {
        [self.output_batch(), self.item(way.reversed())].concat()
    }

    /// The shape that the batch and the sets broadcast to.
    pub fn output_batch(&self) -> Vec<usize> {
        let shapes = [&self.batch[..], &self.points.sets, self.frequency_sets()];
        let length = |back: usize| shapes.iter().filter_map(|s| s.iter().nth_back(back)).max();
        let mut batch: Vec<_> = (0..).map_while(length).copied().collect();
        batch.reverse();
        batch
    }

    pub fn frequency_sets(&self) -> &[usize] {
        if let Target::Frequencies(frequencies) = &self.target { &frequencies.sets } else { &[] }
    }

    pub fn period(&self, axis: usize) -> f64 {
        self.periods.get(axis).or(self.periods.first()).copied().unwrap_or(TAU)
    }

    /// The tolerance, or the floor where that is larger.
    pub fn promise<T: Precision>(&self) -> f64 {
        let phase = if let Target::Frequencies(frequencies) = &self.target {
            let largest = |axis: &Vec<f64>| axis.iter().fold(0.0, |most, x| x.abs().max(most));
            let axes = self.points.axes.iter().zip(&frequencies.axes);
            let phase = axes.map(|(x, t)| largest(x) * largest(t)).fold(0.0, f64::max);
            if T::NUFFT_FLOOR + 2e-16 * phase > self.tolerance.max(1e-3) {
                return self.tolerance.max(T::NUFFT_FLOOR + 1e-31 * phase);
            }
            phase
        } else {
            let half_periods =
                self.points.axes.iter().enumerate().flat_map(|(axis, all)| {
                    all.iter().map(move |x| x.abs() / self.period(axis) * 2.0)
                });
            self.modes().into_iter().fold(1, usize::max) as f64 * half_periods.fold(1.0, f64::max)
        };
        self.tolerance.max(T::NUFFT_FLOOR + 2e-16 * phase)
    }

    fn all_options(&self) -> NufftOptions {
        let options = self.options.clone().tolerance(self.tolerance).mode_order(self.order);
        match self.periods[..] {
            [] => options,
            _ => options.period(&self.periods),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |side: &Coordinates| {
            let (shape, largest, axes) = (side.shape(), side.largest(), side.axes.len());
            format!("{shape:?} on {axes} axes up to {largest:.1e} ({:?})", side.width)
        };
        match &self.target {
            Target::Modes(modes) => write!(f, "modes {modes:?}")?,
            Target::Cells(cells) => write!(f, "cells {cells:?}")?,
            Target::Frequencies(side) => write!(f, "frequencies {}", describe(side))?,
        }
        let Self { points, batch, sign, storage, .. } = self;
        write!(f, ", points {}, batch {batch:?} ({storage:?}), ", describe(points))?;
        write!(f, "{sign:?} from the points, {:?}", self.all_options())
    }
}

/// A tolerance that people use in this precision.
pub fn usual<T: Precision>() -> f64 {
    if T::ULP > 1e-10 { 1e-5 } else { 1e-9 }
}
