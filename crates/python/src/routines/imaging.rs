//! The operators of a scan with their solver, and transfer functions.

use std::sync::Arc;

use gridwave::Result;
use gridwave::dynamic::{Precision, Tensor};
use gridwave::nufft::NufftOptions;
use gridwave_imaging::dynamic::{self, Solver, Trajectory};
use gridwave_imaging::optics::Kernel;
use pyo3::prelude::*;

use super::run::{Held, Work, coordinates};

/// What is done with a trajectory.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Scan {
    /// "forward", "adjoint", "normal", "solve" or "response".
    action: String,
    /// Of the inputs after the first.
    names: Vec<String>,
    pixels: Vec<usize>,
    steps: usize,
    /// The last axes, which form one problem.
    problem_rank: usize,
    tikhonov: f64,
    goal: f64,
}

pub fn sense(scan: Scan, options: NufftOptions, held: Option<Held<dyn Trajectory>>) -> Arc<Work> {
    Arc::new(move |run| {
        let (first, precision) = (&run.inputs[0], run.precision()?);
        let input =
            |name: &str| run.inputs.get(1 + scan.names.iter().position(|known| known == name)?);
        let make = |sides: &[Tensor]| -> Result<Arc<dyn Trajectory>> {
            Ok(dynamic::trajectory(
                precision,
                &coordinates(&sides[0].index_axis(-3, 0)?)?,
                &scan.pixels,
                &options,
            )?
            .into())
        };
        let trajectory = match &held {
            Some(held) => held.plan(run, make)?,
            None => make(&run.inputs[run.inputs.len() - 1..])?,
        };
        let Some(maps) = input("maps") else { return trajectory.response(first) };
        let sense = trajectory.sense(maps, input("weights"), input("response"))?;
        match scan.action.as_str() {
            "forward" => sense.forward(first),
            "adjoint" => sense.adjoint(first),
            "normal" => sense.normal(first),
            _ => {
                let Scan { steps, tikhonov, goal: tolerance, .. } = scan;
                let batch_axes = first.shape().len().saturating_sub(scan.problem_rank);
                let solver = Solver {
                    steps,
                    batch_axes,
                    tikhonov,
                    tolerance,
                    start: input("start").cloned(),
                };
                sense.solve(&solver, input("tikhonov"), first)
            }
        }
    })
}

/// The inputs are a subspace's coefficients, the maps and its response.
pub fn convolution(pixels: Vec<usize>, is_symmetric: bool) -> Arc<Work> {
    Arc::new(move |run| {
        dynamic::convolve(&run.inputs[0], &run.inputs[1], &run.inputs[2], &pixels, is_symmetric)
    })
}

/// The input has the multiples of the kernel's distance or Fresnel number.
pub fn transfer(plane: [usize; 2], kernel: Kernel, precision: Precision) -> Arc<Work> {
    Arc::new(move |run| {
        let multiples = &run.inputs[0];
        dynamic::transfer_functions(precision, plane, kernel, multiples, multiples.device())
    })
}
