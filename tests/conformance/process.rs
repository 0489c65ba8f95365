//! What Gridwave does to a whole process, seen from children that run this same binary.

use std::process::{Command, ExitCode};

use gridwave::fft::{self, FftOptions};
use gridwave::{Array, Complex, Device, ErrorKind};
use gridwave_support::Result;
use libtest_mimic::Trial;

use crate::check::assert_refused;
use crate::harness::{Outcome, Stop, trial};
use crate::nufft::problem::Problem;

/// Names the job of a child.
const JOB: &str = "GRIDWAVE_CONFORMANCE_CHILD";
const MAPS: &str = "/proc/self/maps";
/// Parts of the file names of GPU drivers, loaders and compilers.
const GPU_LIBRARIES: [&str; 6] = ["libcuda", "libnvidia", "libvulkan", "libGL", "libEGL", "libdrm"];

pub fn trials() -> Vec<Trial> {
    type Body = fn() -> Outcome;
    let cases: [(&str, Body); 4] = [
        ("cpu_work_maps_no_gpu_library", cpu_work_maps_no_gpu_library),
        ("cuda_without_a_driver_gives_a_remedy", cuda_without_a_driver_gives_a_remedy),
        ("thousands_of_lengths_leave_memory_bounded", thousands_of_lengths_leave_memory_bounded),
        ("an_unknown_requirement_stops_the_suite", an_unknown_requirement_stops_the_suite),
    ];
    cases.map(|(name, body)| trial(format!("process::{name}"), body)).into()
}

/// If this process is a child, does its job, prints what it has mapped, and gives its exit code.
pub fn run_as_child() -> Option<ExitCode> {
    let outcome = match std::env::var(JOB).ok()?.as_str() {
        "cpu" => work_on_the_cpu(),
        "lengths" => transform_thousands_of_lengths(),
        // Only the libraries that the attempt loads are of interest.
        name => {
            let _outcome = Device::open(name);
            Ok(())
        }
    };
    print!("{}", std::fs::read_to_string(MAPS).unwrap_or_default());
    Some(
        outcome
            .inspect_err(|error| eprintln!("{error}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    )
}

fn work_on_the_cpu() -> Result {
    let device = Device::open("cpu")?;
    let x = Array::<Complex<f32>>::zeros(&[96, 96], &Device::cpu())?.to_device(&device)?;
    fft::fftn(&x, &FftOptions::new())?.expr().abs().sum(&[0, 1])?.item()?;
    Problem::uniform(500, &[16, 16], 1e-5).check::<f32>(&device)?;
    device.clear_caches();
    Ok(device.synchronize()?)
}

/// Tables for all of these lengths would take some gigabytes.
fn transform_thousands_of_lengths() -> Result {
    let x = Array::<Complex<f64>>::zeros(&[1], &Device::cpu())?;
    for length in 12_000..14_000 {
        fft::fftn(&x, &FftOptions::new().lengths(&[length]))?;
    }
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no peak size")?;
    let kibibytes: usize = peak.trim_end_matches("kB").trim().parse()?;
    assert!(kibibytes < 512 << 10, "the process grew to {kibibytes} KiB");
    Ok(())
}

/// The memory map of a child that has done `job`.
fn map_after(job: &str) -> Outcome<String> {
    if !std::fs::exists(MAPS)? {
        return Err(Stop::Ignored(format!("this system has no {MAPS}")));
    }
    let child = Command::new(std::env::current_exe()?).env(JOB, job).output()?;
    assert!(child.status.success(), "{}: {}", child.status, String::from_utf8_lossy(&child.stderr));
    let maps = String::from_utf8_lossy(&child.stdout);
    assert!(maps.contains("[stack]"), "the child printed no memory map: {maps}");
    Ok(maps.into_owned())
}

/// The GPU libraries that a child has mapped after doing `job`.
fn libraries_after(job: &str) -> Outcome<Vec<String>> {
    let maps = map_after(job)?;
    let files = maps.lines().filter_map(|line| Some(line.rsplit_once('/')?.1));
    let is_for_gpus = |file: &&str| GPU_LIBRARIES.iter().any(|name| file.starts_with(name));
    Ok(files.filter(is_for_gpus).map(String::from).collect())
}

fn cpu_work_maps_no_gpu_library() -> Outcome {
    assert_eq!(libraries_after("cpu")?, [""; 0]);
    Ok(())
}

fn cuda_without_a_driver_gives_a_remedy() -> Outcome {
    if !cfg!(feature = "cuda") {
        assert_refused(Device::open("cuda"), ErrorKind::Unavailable, &["cuda", "feature"]);
    } else if libraries_after("cuda")?.iter().any(|file| file.starts_with("libcuda")) {
        return Err(Stop::Ignored("this machine has a CUDA driver".into()));
    } else {
        assert_refused(Device::open("cuda"), ErrorKind::Unavailable, &["driver", "install"]);
    }
    Ok(())
}

fn thousands_of_lengths_leave_memory_bounded() -> Outcome {
    map_after("lengths").map(drop)
}

fn an_unknown_requirement_stops_the_suite() -> Outcome {
    let mut command = Command::new(std::env::current_exe()?);
    let child = command.arg("--list").env("GRIDWAVE_REQUIRE", "cpu,vulkan").output()?;
    let message = String::from_utf8_lossy(&child.stderr);
    assert!(!child.status.success() && message.contains("vulkan"), "{}: {message}", child.status);
    Ok(())
}
