//! Transforms between real values and the modes from 0 to `N / 2` of the last axis.
//!
//! Those are the centred modes of an axis half as long, moved up. So a wave at each point turns the
//! transform into a complex one whose fine grid and FFT have half the size.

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

pub(super) struct Half {
    pub plan: Arc<Periodic>,
    /// The whole number on each axis.
    pub modes: Shape,
    /// At each point, that of the mode which is the plan's 0, for the sign plus.
    waves: View,
    /// For each mode of the last axis, 2 if it also stands for its mirror image, and else 1.
    copies: View,
}

impl Half {
    pub fn new(mut spec: NufftSpec, points: &Points) -> Result<Self> {
        let (modes, precision, device) = (spec.modes.clone(), spec.precision, &points.device);
        let (last, length) = (modes.len() - 1, modes[modes.len() - 1]);
        (spec.modes[last], spec.orders[last]) = (length / 2 + 1, ModeOrder::Centred);
        let rate = (spec.modes[last] / 2) as f64 * (TAU / spec.periods[last].length);
        let plan = Arc::new(Periodic::new(spec, points)?);

        let evaluate = |term: Term| device.evaluate(&term.to_source()?.formula);
        let waves =
            evaluate(wave(&phase(&points.term(last), &exact(rate), precision), Sign::Plus))?;
        let copies = (0..=length / 2)
            .map(|mode| if mode == 0 || 2 * mode == length { 1.0_f32 } else { 2.0 });
        let copies = Tensor::from(Array::from_vec(copies.collect(), &[length / 2 + 1], device)?);
        Ok(Self { plan, modes, waves, copies: evaluate(copies.term().cast(precision.real()))? })
    }

    pub fn mapping(self: &Arc<Self>, kind: NufftKind, sign: Sign) -> Mapping {
        let (mut mapping, own) = (self.plan.mapping(kind, sign), Arc::clone(self));
        if kind == NufftKind::Type1 {
            mapping.from.is_real = true
        } else {
            mapping.to.is_real = true
        }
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
        let (precision, waves) = (self.plan.spec.precision, batch.of_points(&self.waves)?);
        if kind == NufftKind::Type1 {
            return self.plan.run(
                kind,
                sign,
                batch,
                &times(source.clone().cast(precision.complex()), waves, sign),
                sink,
            );
        }
        let layout = Layout::along(&source.shape, source.shape.len() - 1);
        let modes = source.clone().times(View { layout, ..self.copies.clone() });
        let mut values =
            times(Formula::identity(&sink.callback.shape, precision.complex()), waves, sign);
        values.push(Op::Unary(UnaryOp::Re, values.result()), precision.real());
        self.plan.run(kind, sign, batch, &modes, &sink.after(values))
    }
}
