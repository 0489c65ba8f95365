//! `gridwave._core`, the compiled part of the Python package. `gridwave/_core.pyi` lists it.
//!
//! Decisions, with their reasons:
//!
//! - **This part converts nothing.** It takes [`values::Tensor`]s and [`values::Term`]s of exact types
//!   to the dynamic layer, which checks them. Python does what NumPy would, and talks to the other libraries, as that is its own language.
//! - **The usual call is the exception** ([`direct`]), as Python's part would be most of its time.
//! - **What PyTorch and JAX trace runs as a [routine](routines),** which needs no Python, so that [`xla`]
//!   can call it.
//! - **Every call that reaches a device goes through [`job::run`],** which releases the GIL, obeys
//!   Ctrl-C and keeps `fork` away from held locks.
//! - **A callback is traced in Python between two calls,** so no Python code runs under our locks.

mod device;
mod direct;
mod dlpack;
mod edges;
mod error;
mod fft;
mod imaging;
mod job;
mod location;
mod nufft;
mod queue;
mod routines;
mod scatter;
mod scatter_directly;
mod tensor;
mod term;
mod testing;
mod types;
mod values;
mod xla;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `gridwave` command, and gives its exit code.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| gridwave_cli::run(arguments))
}

#[pymodule]
mod _core {
    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    use crate::command;
    #[pymodule_export]
    use crate::device::{Device, hardware_gpus, list_devices};
    #[pymodule_export]
    use crate::dlpack::{Loan, from_capsule, to_capsule};
    #[pymodule_export]
    use crate::edges::{Edges, gather_add};
    #[pymodule_export]
    use crate::error::{DeviceError, DeviceMismatchError, UnavailableError, UnsupportedError};
    #[pymodule_export]
    use crate::fft::{FftPlan, Site, convolve, fft_directly, fftfreq, fftshift, next_fast_len};
    #[pymodule_export]
    use crate::imaging::motion::{
        apply_shifts, correct_motion, crispness, motion_template, patch_centres, template_sample,
        template_seed, template_sums, template_without_bursts,
    };
    #[pymodule_export]
    use crate::imaging::mri::{Sense, TimeSegments, Trajectory, conjugate_gradients};
    #[pymodule_export]
    use crate::imaging::optics::{fresnel_number, transfer_functions};
    #[pymodule_export]
    use crate::imaging::sph::{draw_particles, smoothing_lengths};
    #[pymodule_export]
    use crate::job::{after_fork, before_fork, replace_thread_limit};
    #[pymodule_export]
    use crate::nufft::NufftPlan;
    #[pymodule_export]
    use crate::queue::Queue;
    #[pymodule_export]
    use crate::routines::Routine;
    #[pymodule_export]
    use crate::scatter::{ScatterPlan, bincount, deposit, gather, sample, scatter};
    #[pymodule_export]
    use crate::scatter_directly::{deposit_directly, scatter_directly, scatter_into_directly};
    #[pymodule_export]
    use crate::tensor::{arange, full, join, linspace};
    #[pymodule_export]
    use crate::term::{
        binary, cast, evaluate, look_up, matmul, power, reduce, scalar, select, unary,
    };
    #[pymodule_export]
    use crate::testing::{open_separate, ration_memory};
    #[pymodule_export]
    use crate::values::{Tensor, Term};
    #[pymodule_export]
    use crate::xla::xla_capsules;
}
