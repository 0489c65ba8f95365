//! FFTs, and filters whose response is a product of arrays.

use std::sync::Arc;

use gridwave::Result;
use gridwave::dynamic::fft::{Call, Function, Plan, Stage};
use gridwave::dynamic::{DType, Tensor, Term, Values};
use gridwave::fft::{FftOptions, Norm};

use super::run::Work;

/// The results may be `stored` in a half of their type.
pub fn transform(function: Function, options: FftOptions, stored: Option<DType>) -> Arc<Work> {
    Arc::new(move |run| {
        let input = &run.inputs[0];
        let work = || {
            let call = Call::new(function, input, &options)?;
            let call = if let Some(dtype) = stored { call.storing(dtype)? } else { call };
            let (dtype, shape) = call.output();
            run.fill(&shape, dtype, |output| call.run_into(output))
        };
        work().map_err(|error| error.during("fft"))
    })
}

/// The factors follow the data, whose batch they may widen.
pub fn filter(axes: Vec<isize>, lengths: Vec<usize>, conjugates: bool) -> Arc<Work> {
    let options = FftOptions::new().axes(&axes).lengths(&lengths);
    Arc::new(move |run| {
        let (input, factors) = (&run.inputs[0], &run.inputs[1..]);
        let respond = |spectrum: Term| {
            factors.iter().try_fold(spectrum, |product, factor| {
                let factor =
                    if conjugates { factor.term().map_named("conjugate")? } else { factor.term() };
                product.combine_named("multiply", &factor)
            })
        };
        let (input, is_complex) =
            (widened(input, factors, &axes)?, input.dtype().widened().is_complex());
        // A spectrum that serves many responses is computed once.
        let is_padded =
            axes.iter().zip(&lengths).any(|(&axis, &length)| from_end(&input, axis) != length);
        if input.dtype().is_complex()
            && !is_padded
            && input.may_repeat_elements()
            && input.shape() != run.inputs[0].shape()
        {
            let spectrum = Plan::once(Function::Fftn, Values::Tensor(&run.inputs[0]), &options)?;
            let product = respond(spectrum.term())?;
            let plan = Plan::for_call(
                Function::Ifftn,
                run.precision()?,
                input.shape(),
                input.device(),
                &options,
            )?;
            let product = Values::Term(&product);
            return run.deliver(|| plan.run(product), |output| plan.run_into(product, output));
        }
        let (function, precision) =
            (if is_complex { Function::Filter } else { Function::RealFilter }, run.precision()?);
        let plan = Plan::for_call(function, precision, input.shape(), input.device(), &options)?;
        let stage = Stage::Response(Norm::Backward);
        let site = plan.site(stage, precision.complex());
        let plan =
            plan.with_callback(stage, &site, &respond(site.value())?)?.storing(input.dtype())?;
        let wide = input.dtype().is_half().then(|| input.term().cast(input.dtype().widened()));
        let input = wide.as_ref().map_or(Values::Tensor(&input), Values::Term);
        run.deliver(|| plan.run(input), |output| plan.run_into(input, output))
    })
}

/// The length of a negative `axis`, or 1 if the array lacks it.
fn from_end(array: &Tensor, axis: isize) -> usize {
    array.shape().iter().rev().nth(axis.unsigned_abs() - 1).copied().unwrap_or(1)
}

/// `input` with the batch that it and the `factors` broadcast to, off the negative `axes`.
fn widened(input: &Tensor, factors: &[Tensor], axes: &[isize]) -> Result<Tensor> {
    let rank = factors.iter().chain([input]).map(|array| array.shape().len()).max().unwrap_or(0);
    let length = |axis| {
        let others = factors.iter().filter(|_| !axes.contains(&axis));
        let mut lengths = [input].into_iter().chain(others).map(|array| from_end(array, axis));
        lengths.find(|&length| length != 1).unwrap_or(1)
    };
    input.broadcast_to(&Vec::from_iter((-(rank as isize)..0).map(length)))
}
