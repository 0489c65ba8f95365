//! A type 3 through a grid, as [`Stages`] describes it. Each side has a plan between its points and
//! that grid, and a factor for each point.

use std::f64::consts::{PI, TAU};

use gridwave_hal::nufft::{NufftKind, Span, Stages};
use gridwave_hal::{BinaryOp, Formula, Precision, Scalar, Sink, UnaryOp, View};

use crate::dynamic::nufft::batch::Batch;
use crate::dynamic::nufft::periodic::Periodic;
use crate::dynamic::nufft::points::Points;
use crate::dynamic::nufft::waves::{exact, phase, times, total, wave};
use crate::dynamic::term::Term;
use crate::{Result, Sign};

pub(super) struct Staged {
    plans: [Periodic; 2],
    /// For the sign plus. The points have none if the frequencies are centred on zero, and those of
    /// the frequencies are real if the points are.
    factors: [Option<View>; 2],
}

impl Staged {
    pub fn new(stages: Stages, sides: &[Points; 2], spans: &[Vec<Span>; 2]) -> Result<Self> {
        let ([points, frequencies], precision) = (sides, stages.gridding.precision);
        let centred = |side: usize| {
            let centres = spans[side].iter().map(|span| span.centre).enumerate();
            centres.filter(|&(_, centre)| centre != 0.0)
        };
        let before = centred(1).map(|(axis, d)| phase(&points.term(axis), &exact(d), precision));
        let before = total(before).map(|angle| wave(&angle, Sign::Plus));

        let offset = |axis: usize, factor: f64| {
            offset_phase(&frequencies.term(axis), spans[1][axis].centre, factor, precision)
        };
        let mut after =
            deconvolution(&stages, stages.axes.iter().map(|&(a, cell)| offset(a, cell)));
        if let Some(angle) = total(centred(0).map(|(axis, centre)| offset(axis, centre))) {
            after = wave(&angle, Sign::Plus).binary(BinaryOp::Mul, &after);
        }

        let evaluate = |term: Term| points.device.evaluate(&term.to_source()?.formula);
        let factors = [before.map(evaluate).transpose()?, Some(evaluate(after)?)];
        let kept = |side: &Points| side.on_axes(stages.axes.iter().map(|&(axis, _)| axis));
        let kept = sides.each_ref().map(kept);
        let plans =
            [Periodic::new(stages.gridding, &kept[0])?, Periodic::new(stages.transform, &kept[1])?];
        Ok(Self { plans, factors })
    }

    pub fn cells(&self) -> &[usize] {
        &self.plans[0].spec.modes
    }

    /// Transforms a part of a batch from the side `input` to the other.
    pub fn run(
        &self,
        input: usize,
        sign: Sign,
        batch: &Batch,
        source: &Formula,
        sink: &Sink,
    ) -> Result<()> {
        let (device, complex) = (&self.plans[0].device, source.dtype());
        let grid_bytes = self.cells().iter().product::<usize>() * complex.size();
        for (region, part) in batch.parts(grid_bytes) {
            let weigh = |formula: Formula, side: usize| match &self.factors[side] {
                Some(factors) => {
                    part.of_points(factors).map(|factors| times(formula, factors, sign))
                }
                None => Ok(formula),
            };
            let grid = device.allocate(&part.shape_with(self.cells()), complex)?;
            let (values, cells) = (weigh(source.restricted(&region), input)?, Sink::array(grid));
            self.plans[input].run(NufftKind::Type1, sign, &part, &values, &cells)?;

            let sink = sink.restricted(&region);
            let sink =
                sink.after(weigh(Formula::identity(&sink.callback.shape, complex), 1 - input)?);
            let cells = Formula::array(cells.target);
            self.plans[1 - input].run(NufftKind::Type2, sign, &part, &cells, &sink)?;
        }
        Ok(())
    }
}

/// `(coordinate - centre) factor` less its whole turns, with no rounding of the difference.
fn offset_phase(coordinate: &Term, centre: f64, factor: f64, precision: Precision) -> Term {
    let angle = phase(coordinate, &exact(factor), precision);
    if centre == 0.0 {
        return angle;
    }
    let real = |value: f64| Term::scalar(Scalar::Real(value), precision.real());
    let angle = angle.binary(BinaryOp::Sub, &phase(&exact(centre), &exact(factor), precision));
    let wrap = |is_outside: Term, turn: f64, otherwise: &Term| {
        is_outside.select(&angle.binary(BinaryOp::Add, &real(turn)), otherwise)
    };
    let raised = wrap(angle.binary(BinaryOp::Less, &real(-PI)), TAU, &angle);
    wrap(real(PI).binary(BinaryOp::Less, &angle), -TAU, &raised)
}

/// The reciprocal of the kernel's spectrum, at these angles on each axis of the grid.
fn deconvolution(stages: &Stages, angles: impl Iterator<Item = Term>) -> Term {
    let real = |value: f64| Term::scalar(Scalar::Real(value), stages.gridding.precision.real());
    let coefficients: Vec<Term> = stages.log_factor().into_iter().map(real).collect();
    let (scale, one) = (real(2.0 / stages.highest_angle.powi(2)), real(1.0));
    let logarithm = |angle: Term| {
        let square = angle.binary(BinaryOp::Mul, &angle);
        let argument = square.binary(BinaryOp::Mul, &scale).binary(BinaryOp::Sub, &one);
        // Where no accuracy is left an angle may lie anywhere, and the factor must stay finite.
        let argument = argument.binary(BinaryOp::Less, &one).select(&argument, &one);
        let horner = |sum: Term, next: Term| {
            sum.binary(BinaryOp::Mul, &argument).binary(BinaryOp::Add, &next)
        };
        coefficients.iter().rev().cloned().reduce(horner).expect("a polynomial has terms")
    };
    total(angles.map(logarithm)).expect("the grid has an axis").unary(UnaryOp::Exp)
}
