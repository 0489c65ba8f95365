//! Transforms between real values and the modes from 0 to `N / 2` of the last axis.
//!
//! A real fine grid halves the work at the points and in the FFT. Where a backend has none, or has a quicker
//! method for complex values, the modes are taken as the centred ones of an axis half as long, moved up. A
//! wave at each point then turns the transform into a complex one whose grid has half the size.

use std::f64::consts::TAU;
use std::sync::Arc;

use gridwave_hal::nufft::{ModeOrder, NufftKind, NufftSpec};
use gridwave_hal::{Formula, Layout, Op, Shape, Sink, UnaryOp, View};

use super::batch::Batch;
use super::mapping::{Engine, Mapping};
use super::periodic::Periodic;
use super::points::Points;
use super::waves::{exact, phase, times, wave};
use crate::dynamic::tensor::Tensor;
use crate::dynamic::term::Term;
use crate::{Array, Result, Sign};

/// The time to apply a wave, in terms of a direct sum.
const WAVE: f64 = 0.5;

pub(super) struct Half {
    pub plan: Arc<Periodic>,
    /// The whole number on each axis, and those that are kept.
    pub modes: Shape,
    pub kept: Shape,
    /// If the plan is complex, the wave at each point of the mode which is the plan's 0, for the sign plus.
    waves: Option<View>,
    /// For each mode of the last axis, how often it counts in a type 2, over how often the plan counts it.
    copies: Option<View>,
}

impl Half {
    pub fn new(mut spec: NufftSpec, points: &Points) -> Result<Self> {
        let (modes, precision, device) = (spec.modes.clone(), spec.precision, &points.device);
        let (last, length) = (modes.len() - 1, modes[modes.len() - 1]);
        spec.orders[last] = ModeOrder::Centred;
        let real = NufftSpec { is_real: true, ..spec.clone() };
        spec.modes[last] = length / 2 + 1;
        let (kept, rate) =
            (spec.modes.clone(), (spec.modes[last] / 2) as f64 * (TAU / spec.periods[last].length));
        let time = |spec| device.backend().estimate_nufft(spec, points.count().max(1));
        let waving = WAVE * points.count() as f64 * device.properties().term_nanoseconds;
        let is_real =
            time(&real).is_some_and(|own| time(&spec).is_none_or(|other| own < other + waving));
        let plan = Arc::new(Periodic::new(if is_real { real } else { spec }, points)?);

        let evaluate = |term: Term| device.evaluate(&term.to_source()?.formula);
        let waves =
            || evaluate(wave(&phase(&points.term(last), &exact(rate), precision), Sign::Plus));
        let copies = || {
            let due = |mode: usize| if mode == 0 || 2 * mode == length { 1.0_f32 } else { 2.0 };
            let copies =
                (0..kept[last]).map(|mode| due(mode) / if is_real && mode > 0 { 2.0 } else { 1.0 });
            let copies = Tensor::from(Array::from_vec(copies.collect(), &[kept[last]], device)?);
            evaluate(copies.term().cast(precision.real()))
        };
        let (waves, copies) = (
            (!is_real).then(waves).transpose()?,
            (!is_real || length % 2 == 0).then(copies).transpose()?,
        );
        Ok(Self { plan, modes, kept, waves, copies })
    }

    pub fn mapping(self: &Arc<Self>, kind: NufftKind, sign: Sign) -> Mapping {
        let (mut mapping, own) = (self.plan.mapping(kind, sign), Arc::clone(self));
        let (points, modes) = match kind {
            NufftKind::Type1 => (&mut mapping.from, &mut mapping.to),
            NufftKind::Type2 => (&mut mapping.to, &mut mapping.from),
        };
        (points.is_real, modes.shape) = (true, self.kept.clone());
        let engine: Engine =
            Arc::new(move |batch, source, sink| own.run(kind, sign, batch, source, sink));
        Mapping { engine: mapping.engine.and(Some(engine)), ..mapping }
    }

    fn run(
        &self,
        kind: NufftKind,
        sign: Sign,
        batch: &Batch,
        source: &Formula,
        sink: &Sink,
    ) -> Result<()> {
        let (precision, mut source, mut sink) =
            (self.plan.spec.precision, source.clone(), sink.clone());
        if let (NufftKind::Type2, Some(copies)) = (kind, &self.copies) {
            let layout = Layout::along(&source.shape, source.shape.len() - 1);
            source = source.times(View { layout, ..copies.clone() });
        }
        match (kind, self.waves.as_ref().map(|waves| batch.of_points(waves)).transpose()?) {
            (_, None) => {}
            (NufftKind::Type1, Some(waves)) => {
                source = times(source.cast(precision.complex()), waves, sign)
            }
            (NufftKind::Type2, Some(waves)) => {
                let mut values = times(
                    Formula::identity(&sink.callback.shape, precision.complex()),
                    waves,
                    sign,
                );
                values.push(Op::Unary(UnaryOp::Re, values.result()), precision.real());
                sink = sink.after(values);
            }
        }
        self.plan.run(kind, sign, batch, &source, &sink)
    }
}
