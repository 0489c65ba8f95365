//! The conformance suite: every case, on every backend.
//!
//! A trial is named `backend::topic::case`, so `cargo test --test conformance -- wgpu::nufft` picks
//! a part. What this machine cannot run shows as ignored, with the reason.
//!
//! - `GRIDWAVE_REQUIRE` lists those of `cpu`, `cuda`, `wgpu`, `wgpu-baseline` and `ptxas` whose
//!   absence is a failure, with commas between them. Naming `cuda-turing`, `cuda-ampere`, `cuda-ada`,
//!   `wgpu-apple` or `wgpu-amd` there also adds its trials.
//! - `GRIDWAVE_DATA` is the folder of real data.
//! - `--include-ignored` runs the long sweeps on the CPU, software Vulkan and ptxas too.
//!
//! The binary needs no other file, so it can be copied to a machine with a GPU.

mod array;
mod borders;
mod check;
mod devices;
mod expr;
mod fft;
mod harness;
mod interop;
mod large;
mod matmul;
mod memory;
mod motion;
mod mri;
mod nufft;
mod optics;
mod prepared;
mod process;
mod ptxas;
mod reduce;
mod resample;
mod scatter;
mod sph;
mod storage;
mod threads;

use std::process::ExitCode;

use harness::{Backend, Case, Cases, Requirements, Settings};
use libtest_mimic::{Arguments, Trial};

/// The topics that run on every backend.
const TOPICS: &[fn() -> Vec<Cases>] = &[
    array::cases,
    expr::cases,
    reduce::cases,
    matmul::cases,
    resample::cases,
    fft::cases,
    nufft::cases,
    scatter::cases,
    motion::cases,
    mri::cases,
    optics::cases,
    sph::cases,
    prepared::cases,
    threads::cases,
    memory::cases,
];

fn main() -> ExitCode {
    if let Some(code) = process::run_as_child() {
        return code;
    }
    let arguments = Arguments::from_args();
    match Requirements::parse(&std::env::var("GRIDWAVE_REQUIRE").unwrap_or_default()) {
        Ok(required) => {
            let patient = arguments.include_ignored;
            libtest_mimic::run(&arguments, trials(Settings { required, patient })).exit_code()
        }
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

fn trials(settings: Settings) -> Vec<Trial> {
    let flatten = |cases: Vec<Cases>| cases.into_iter().flat_map(|cases| cases.0);
    let cases: Vec<Case> = TOPICS.iter().flat_map(|topic| flatten(topic())).collect();
    let mut trials = process::trials();
    trials.extend(devices::trials(settings));
    trials.extend(interop::trials(settings));
    trials.extend(flatten(large::cases()).map(|case| settings.trial(Backend::Cuda, &case)));
    let profiles =
        Backend::PROFILES.into_iter().filter(|&profile| settings.required.names(profile));
    for backend in Backend::RUNNING.into_iter().chain(profiles) {
        trials.extend(cases.iter().map(|case| settings.trial(backend, case)));
    }
    trials.extend(flatten(ptxas::cases()).flat_map(|case| ptxas::trials(settings, &case)));
    trials
}
