//! A NUFFT to run on random data, and the check of its promise.

use std::f64::consts::PI;
use std::fmt;

use gridwave::nufft::{NufftOptions, NufftPlan};
use gridwave::{Array, Complex, Device, Sign};
use gridwave_workspace::measure::{inner_product, norm, nufft_error};
use gridwave_workspace::reference::{type1_at, type2_at};
use gridwave_workspace::{Number, Random, Result, Wide};
use ndarray::aview1;

use crate::check::{Precision, assert_close, describe_mismatch, download, draw, vector};
use crate::storage::Storage;

/// Terms of direct sums that one check may spend. Past that it samples the outputs.
const TERMS: usize = 8_000_000;
/// With fewer outputs, the promise is about the rms over many draws.
const MANY_OUTPUTS: usize = 100;

#[derive(Clone)]
pub struct Problem {
    /// One list of coordinates for each axis.
    pub points: Vec<Vec<f64>>,
    pub modes: Vec<usize>,
    pub batch: Vec<usize>,
    pub tolerance: f64,
    /// Of the type 1. The type 2 has the other, so the two are adjoint.
    pub sign: Sign,
    /// Whether the points are `f64` whatever the values are.
    pub double_points: bool,
    /// Of the values and the coefficients.
    pub storage: Storage,
}

/// The error of each transform of a batch, and a description of the worst.
pub struct Errors {
    pub each: Vec<f64>,
    outputs: usize,
    details: String,
}

impl Problem {
    /// One transform at the given points.
    pub fn at(points: Vec<Vec<f64>>, modes: &[usize], tolerance: f64) -> Self {
        Self {
            points,
            modes: modes.to_vec(),
            batch: Vec::new(),
            tolerance,
            sign: Sign::Plus,
            double_points: false,
            storage: Storage::Contiguous,
        }
    }

    /// One transform at `count` uniformly random points.
    pub fn uniform(count: usize, modes: &[usize], tolerance: f64) -> Self {
        Self::at(Random::new(count as u64).points(modes.len(), count), modes, tolerance)
    }

    pub fn batch(self, batch: &[usize]) -> Self {
        Self { batch: batch.to_vec(), ..self }
    }

    pub fn plan<T: Precision>(&self, device: &Device) -> Result<NufftPlan<T>> {
        if self.double_points {
            self.plan_in::<T, f64>(device)
        } else {
            self.plan_in::<T, T>(device)
        }
    }

    fn plan_in<T: Precision, P: Precision>(&self, device: &Device) -> Result<NufftPlan<T>> {
        let upload =
            |axis: &Vec<f64>| vector(&Vec::from_iter(axis.iter().map(|&x| P::from_f64(x))), device);
        let points = self.points.iter().map(upload).collect::<Result<Vec<Array<P>>>>()?;
        let options = NufftOptions::new().tolerance(self.tolerance);
        Ok(NufftPlan::new(&Vec::from_iter(&points), &self.modes, &options)?)
    }

    /// The coordinates as the plan gets them.
    pub fn planned_points<T: Precision>(&self) -> Vec<Vec<f64>> {
        let round = |&x: &f64| if self.double_points { x } else { T::rounded(x) };
        self.points.iter().map(|axis| axis.iter().map(round).collect()).collect()
    }

    /// The tolerance, or the floor where that is larger.
    pub fn promise<T: Precision>(&self) -> f64 {
        let reach = self.points.iter().flatten().fold(PI, |most, x| x.abs().max(most)) / PI;
        let longest = self.modes.iter().copied().fold(1, usize::max);
        self.tolerance.max(T::NUFFT_FLOOR + 2e-16 * longest as f64 * reach)
    }

    /// Checks that both types keep the promise.
    pub fn check<T: Precision>(&self, device: &Device) -> Result {
        self.check_plan(&self.plan::<T>(device)?, device)
    }

    /// [`Self::check`] with a plan that was made some other way.
    pub fn check_plan<T: Precision>(&self, plan: &NufftPlan<T>, device: &Device) -> Result {
        let (promise, mut faults) = (self.promise::<T>(), String::new());
        let ([type1, type2], asymmetry) = self.measure(plan, device, &mut Random::new(1))?;
        for (kind, errors) in [(1, type1), (2, type2)] {
            let error = errors.summary();
            if error.is_nan() || error > promise {
                faults += &format!("\ntype {kind} has the error {error:.3e}; {}", errors.details);
            }
        }
        assert!(faults.is_empty(), "{self} promises {promise:.3e}, but{faults}");
        // An error in any output, sampled or not, shows here. Errors that keep the promise give a
        // Gaussian of width under twice the promise.
        assert!(asymmetry <= 8.0 * promise, "{self}: the types are {asymmetry:.3e} from adjoint");
        Ok(())
    }

    /// Checks the `chosen` transforms of a batch that broadcasts one input `copies` times.
    pub fn check_repeated(
        &self,
        device: &Device,
        copies: usize,
        chosen: impl IntoIterator<Item = usize> + Clone,
    ) -> Result {
        let plan = self.plan::<f32>(device)?;
        self.check_plan(&plan, device)?;
        let count = self.points[0].len();
        let (values, _) = draw::<Complex<f32>>(&mut Random::new(1), &[1, count], device)?;
        let there_and_back = |values: &Array<Complex<f32>>| -> Result<_> {
            let modes = plan.type1(values, Sign::Plus)?;
            Ok([modes.clone(), plan.type2(modes, Sign::Minus)?])
        };
        let batches = there_and_back(&values.broadcast_to(&[copies, count])?)?;
        for (kind, (batch, single)) in (1..).zip(batches.iter().zip(there_and_back(&values)?)) {
            for i in chosen.clone() {
                let what = format!("{self}: transform {i} of {copies} of type {kind}");
                // Each side has been through up to two transforms.
                assert_close(
                    &what,
                    &batch.slice(0, i..=i)?,
                    &download(&single)?,
                    4.0 * self.tolerance,
                )?;
            }
        }
        Ok(())
    }

    /// The errors of both types on one draw of data, and their distance from being adjoint.
    pub fn measure<T: Precision>(
        &self,
        plan: &NufftPlan<T>,
        device: &Device,
        random: &mut Random,
    ) -> Result<([Errors; 2], f64)> {
        let points = self.planned_points::<T>();
        let (count, modes) = (points[0].len(), self.modes.iter().product::<usize>());
        let values = random.array::<Complex<T>>(&[&self.batch[..], &[count]].concat());
        let coefficients = random.array::<Complex<T>>(&[&self.batch[..], &self.modes].concat());
        let (sign, opposite) =
            if self.sign == Sign::Plus { (1, Sign::Minus) } else { (-1, Sign::Plus) };

        let spread = plan.type1(&self.storage.upload(&values, device)?, self.sign)?;
        let gathered = plan.type2(&self.storage.upload(&coefficients, device)?, opposite)?;
        assert_eq!(spread.shape(), coefficients.shape(), "{self}: the shape of type 1");
        assert_eq!(gathered.shape(), values.shape(), "{self}: the shape of type 2");
        let wide = |values: Vec<Complex<T>>| Vec::from_iter(values.into_iter().map(Number::widen));
        let (spread, gathered) = (wide(spread.to_vec()?), wide(gathered.to_vec()?));
        let values = wide(values.into_iter().collect());
        let coefficients = wide(coefficients.into_iter().collect());

        let positions = random.sample(modes, (TERMS / values.len()).max(2 * MANY_OUTPUTS));
        let exact = type1_at(&points, &values, &self.modes, sign, &positions);
        let type1 = Errors::new(&values, &spread, &positions, &exact);
        let indices = random.sample(count, (TERMS / coefficients.len()).max(MANY_OUTPUTS));
        let exact = type2_at(&points, &coefficients, &self.modes, -sign, &indices);
        let type2 = Errors::new(&coefficients, &gathered, &indices, &exact);

        let gap = inner_product(&spread, &coefficients) - inner_product(&values, &gathered);
        let scale = norm(&values) * norm(&coefficients) / (exact.len() as f64).sqrt();
        Ok(([type1, type2], gap.norm() / scale))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { points, modes, batch, tolerance, sign, storage, .. } = self;
        write!(f, "modes {modes:?}, {} points, batch {batch:?} ", points[0].len())?;
        write!(f, "({storage:?}), tolerance {tolerance:.1e}, type 1 with {sign:?}")
    }
}

impl Errors {
    /// Compares the outputs at `chosen` positions of each transform with their `exact` values.
    fn new(inputs: &[Wide], outputs: &[Wide], chosen: &[usize], exact: &[Vec<Wide>]) -> Self {
        let length = outputs.len() / exact.len();
        let pick = |i: usize| Vec::from_iter(chosen.iter().map(|at| outputs[i * length + at]));
        let inputs = inputs.chunks(inputs.len() / exact.len()).enumerate();
        let each: Vec<_> =
            inputs.map(|(i, input)| nufft_error(&pick(i), &exact[i], norm(input))).collect();
        let worst =
            (0..each.len()).max_by(|&a, &b| each[a].abs().total_cmp(&each[b].abs())).unwrap_or(0);
        let array = |values: &[Wide]| aview1(values).into_dyn().to_owned();
        let mismatch = describe_mismatch(&array(&pick(worst)), &array(&exact[worst]), each[worst]);
        let details = format!(
            "among {} of the {length} outputs of transform {worst}, {mismatch}",
            chosen.len()
        );
        Self { each, outputs: length, details }
    }

    /// The figure that the promise is about.
    fn summary(&self) -> f64 {
        if self.outputs >= MANY_OUTPUTS {
            return self.each.iter().map(|error| error.abs()).max_by(f64::total_cmp).unwrap_or(0.0);
        }
        assert!(self.each.len() >= 32, "few outputs need a batch of many draws");
        rms(&self.each)
    }
}

pub fn rms(errors: &[f64]) -> f64 {
    norm(errors) / (errors.len() as f64).sqrt()
}
