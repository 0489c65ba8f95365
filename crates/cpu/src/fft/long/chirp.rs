//! Bluestein's algorithm, for lengths with no short factor.
//!
//! With the chirp `c[j] = exp(sign pi i j² / n)`, result `k` is `c[k]` times the convolution of
//! `x c` with the conjugate of `c`. That is a filter of any length from `2 n - 1` up.

use gridwave_hal::fft::{FftKind, Sign, next_smooth};
use gridwave_hal::{Error, Formula, Result, Sink, View};
use num_complex::Complex;

use super::axis::{Axis, table};
use super::transform;
use crate::Cpu;
use crate::fft::Job;
use crate::fft::pack::root;
use crate::fft::step::Recipe;

pub(super) struct Chirp {
    /// The chirp, and the filter's response.
    pub tables: [View; 2],
}

impl Chirp {
    pub(super) fn new(cpu: &Cpu, recipe: Recipe) -> Result<Self> {
        let (length, precision) = (recipe.core_length(), recipe.precision);
        let padded = next_smooth(2 * length - 1, &[2, 3, 5]);
        let padded = padded.ok_or_else(|| Error::out_of_memory(usize::MAX))?;
        let chirp = |j: usize| {
            let turn = (j as u128).pow(2) % (2 * length as u128);
            root::<f64>(recipe.sign, turn as usize, 2 * length)
        };
        let kernel = |j: usize| {
            let distance = j.min(padded - j);
            if distance < length { chirp(distance).conj() } else { Complex::default() }
        };
        let source = &Formula::array(table(cpu, precision, &[padded], kernel)?);
        let sink = Sink::array(cpu.heap.array(precision.complex(), &[padded])?);
        let scale = 1.0 / padded as f64;
        let job = Job { cpu, precision, source, response: None, sink: &sink, scale };
        transform(job, FftKind::Complex(Sign::Minus), Axis(0), padded)?;
        Ok(Self { tables: [table(cpu, precision, &[length], chirp)?, sink.target] })
    }

    pub(super) fn run(&self, job: Job, axis: Axis) -> Result<()> {
        let ([chirp, response], shape) = (&self.tables, &job.source.shape);
        let times = |table: &View| {
            let shape = axis.resized(shape, table.layout.len());
            Formula::identity(&shape, table.dtype).times(axis.spread(table, &shape))
        };
        let (source, sink) =
            (&job.source.clone().then(&times(chirp)), &job.sink.after(times(chirp)));
        let filter = Job { source, response: Some(&times(response)), sink, ..job };
        transform(filter, FftKind::Filter, axis, response.layout.len())
    }
}
