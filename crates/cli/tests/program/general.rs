//! `doctor`, and what all commands share.

use libtest_mimic::Trial;
use serde_json::Value;

use crate::harness::{Folder, trials};

pub fn all() -> Vec<Trial> {
    trials![
        doctor_accounts_for_every_backend,
        doctor_checks_one_device_when_asked,
        doctor_checks_every_family_in_full,
        a_missing_device_is_an_error_and_not_the_cpu,
        wrong_usage_exits_2_and_help_exits_0,
        quiet_prints_nothing,
        a_closed_pipe_is_no_failure,
    ]
}

fn doctor_accounts_for_every_backend(folder: &Folder) {
    let outcome = folder.run("doctor --json");
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let keys = |value: &Value| Vec::from_iter(value.as_object().unwrap().keys().cloned()).join(" ");
    assert_eq!(keys(&report), "devices system unavailable version");
    let [devices, unavailable] =
        ["devices", "unavailable"].map(|key| report[key].as_array().unwrap());
    let cpu = &devices[0];
    assert_eq!(keys(cpu), "cause checks fft_error name product remedy supports_f64 timings works");
    assert!(cpu["name"] == "cpu" && cpu["works"] == true && cpu["cause"].is_null(), "{cpu}");
    assert!(cpu["fft_error"].as_f64().is_some_and(|error| error > 0.0 && error < 1e-6), "{cpu}");
    for backend in ["cuda", "wgpu"] {
        let is_listed = devices.iter().any(|device| device["name"] == format!("{backend}:0"));
        let absence = unavailable.iter().find(|absence| absence["backend"] == backend);
        assert_eq!(is_listed, absence.is_none(), "{report}");
        assert!(absence.is_none_or(|why| why["cause"].is_string() && why["remedy"].is_string()));
    }
}

fn doctor_checks_one_device_when_asked(folder: &Folder) {
    let report = folder.succeeds("doctor --device cpu");
    assert!(report.contains("cpu     ok") && !report.contains("cuda"), "{report}");
    let outcome = folder.run("doctor --device gpu");
    assert_eq!(outcome.code, Some(1));
    assert!(outcome.stdout.contains("what to do: use cpu, cuda"), "{}", outcome.stdout);
}

fn doctor_checks_every_family_in_full(folder: &Folder) {
    let report = folder.succeeds("doctor --full --device cpu");
    let figure = |name: &str| -> f64 {
        let row = report.lines().find_map(|line| line.strip_prefix(name));
        row.and_then(|rest| rest.trim().parse().ok()).unwrap_or_else(|| panic!("{name}: {report}"))
    };
    for name in ["real FFT, f32", "NUFFT 2, 3-D, f64", "deposit, dense, f32", "sums, f32"] {
        assert!(figure(name) > 0.0 && figure(name) < 1e-5, "{report}");
    }
    assert!(figure("32 FFTs of 512 x 512") > 0.0 && !report.contains("FAILED"), "{report}");
}

fn a_missing_device_is_an_error_and_not_the_cpu(folder: &Folder) {
    folder.fetch("u8.npy");
    folder.fetch("new.hdf5");
    folder.fails("motion u8.npy out.npy --device cuda:999", &["device.open"]);
    folder.fails("--device gpu project new.hdf5 out.npy", &["\"gpu\" is not a device"]);
}

fn wrong_usage_exits_2_and_help_exits_0(folder: &Folder) {
    for line in [
        "",
        "motion in.tif",
        "motion in.tif out.tif --strides 1,2,3",
        "motion in.tif out.tif --channels 0",
        "motion in.tif out.tif --axes TTYX",
        "motion in.tif out.tif --axes TZ",
        "motion in.tif out.tif --high-pass nan",
        "motion in.tif out.tif --rigid --strides 8",
        "motion in.tif out.tif --apply-shifts in.csv --max-shift 3",
        "project in.hdf5 out.png --region 1,0,0,1",
        "project in.hdf5 out.png --range 1,0",
        "project in.hdf5 out.png --particle-type dust",
    ] {
        assert_eq!(folder.run(line).code, Some(2), "{line}");
    }
    assert!(folder.succeeds("motion --help").contains("--max-shift"));
    assert_eq!(folder.succeeds("--version"), format!("gridwave {}\n", env!("CARGO_PKG_VERSION")));
}

fn quiet_prints_nothing(folder: &Folder) {
    folder.fetch("new.hdf5");
    assert_eq!(folder.succeeds("project new.hdf5 out.npy --resolution 4 --quiet"), "");
}

fn a_closed_pipe_is_no_failure(folder: &Folder) {
    folder.fetch("u8.npy");
    for (line, code) in [("--help", 0), ("motion u8.npy out.npy", 0), ("motion none out.npy", 1)] {
        let (_, writer) = std::io::pipe().unwrap();
        let status =
            folder.command(line).stdout(writer.try_clone().unwrap()).stderr(writer).status();
        assert_eq!(status.unwrap().code(), Some(code), "{line}");
    }
}
