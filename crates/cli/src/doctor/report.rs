//! The findings, as text or as JSON.

use std::env::consts::{ARCH, OS};

use gridwave::{Device, Error};
use serde_json::{Value, json};

use super::Finding;
use super::full::{Figure, Figures};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The cause of an error, and its remedy if it has one.
fn parts(error: &Error) -> (String, Option<String>) {
    let message = error.clone().during("").to_string();
    match message.rsplit_once("; ") {
        Some((cause, remedy)) => (cause.into(), Some(remedy.into())),
        None => (message, None),
    }
}

fn explained(error: &Error) -> String {
    let (cause, remedy) = parts(error);
    let remedy = remedy.map(|remedy| format!("    what to do: {remedy}\n"));
    format!("    why: {cause}\n{}", remedy.unwrap_or_default())
}

pub fn text(findings: &[Finding], unavailable: &[(&str, Error)]) -> String {
    let mut text = format!("gridwave {VERSION} on {OS} {ARCH}\n");
    for finding @ Finding { name, device, outcome, .. } in findings {
        let product = device.as_ref().map_or("cannot be opened", Device::product);
        let lacks_f64 = device.as_ref().is_some_and(|device| !device.supports_f64());
        let limit = if lacks_f64 { ", no f64" } else { "" };
        let verdict = if finding.works() { "ok" } else { "FAILED" };
        text += &match outcome {
            Ok(error) => format!("{name:8}{verdict:8}{product}{limit}, FFT error {error:.1e}\n"),
            Err(error) => format!("{name:8}{verdict:8}{product}\n{}", explained(error)),
        };
    }
    for (backend, error) in unavailable {
        text += &format!("{backend:8}unavailable\n{}", explained(error));
    }
    let examined =
        Vec::from_iter(findings.iter().filter_map(|one| Some((&*one.name, one.figures.as_ref()?))));
    text += &table("relative error", &examined, |own| &own.checks, |error| format!("{error:.1e}"));
    text += &table("milliseconds, f32", &examined, |own| &own.timings, |ms| format!("{ms:.2}"));
    for (device, figures) in examined {
        for (name, error) in figures.failures() {
            text += &format!("\n{device} FAILED {name}\n{}", explained(error));
        }
    }
    text
}

/// A row for each figure, and a column for each device.
fn table(
    title: &str,
    examined: &[(&str, &Figures)],
    part: fn(&Figures) -> &[Figure],
    shown: fn(f64) -> String,
) -> String {
    let Some((_, first)) = examined.first() else { return String::new() };
    let line = |name: &str, cell: &dyn Fn(&str, &Figures) -> String| {
        let cells = examined.iter().map(|(device, own)| format!("{:>10}", cell(device, own)));
        format!("{name:38}{}\n", cells.collect::<String>())
    };
    let rows = part(first).iter().enumerate().map(|(row, Figure { name, .. })| {
        line(name, &|_, own| match part(own)[row].outcome {
            Some(Ok(value)) => shown(value),
            Some(Err(_)) => "FAILED".into(),
            None => "no f64".into(),
        })
    });
    format!("\n{}{}", line(title, &|device, _| device.into()), rows.collect::<String>())
}

pub fn json(findings: &[Finding], unavailable: &[(&str, Error)]) -> String {
    let devices = findings.iter().map(|finding| {
        let (device, figures) = (finding.device.as_ref(), finding.figures.as_ref());
        let (cause, remedy) = finding.outcome.as_ref().err().map(parts).unzip();
        json!({
            "name": finding.name,
            "product": device.map(Device::product),
            "supports_f64": device.map(Device::supports_f64),
            "works": finding.works(),
            "fft_error": finding.outcome.as_ref().ok(),
            "cause": cause,
            "remedy": remedy,
            "checks": figures.map(|own| listed(&own.checks, "error")),
            "timings": figures.map(|own| listed(&own.timings, "ms")),
        })
    });
    let unavailable = unavailable.iter().map(|(backend, error)| {
        let (cause, remedy) = parts(error);
        json!({ "backend": backend, "cause": cause, "remedy": remedy })
    });
    let report = json!({
        "version": VERSION,
        "system": format!("{OS} {ARCH}"),
        "devices": Value::from_iter(devices),
        "unavailable": Value::from_iter(unavailable),
    });
    format!("{report:#}\n")
}

/// The `figures` that were tried, with each value under this `key`.
fn listed(figures: &[Figure], key: &str) -> Value {
    let entry = |Figure { name, outcome }: &Figure| {
        let outcome = outcome.as_ref()?.as_ref();
        let cause = outcome.err().map(Error::to_string);
        Some(json!({ "name": name, key: outcome.ok(), "cause": cause }))
    };
    figures.iter().filter_map(entry).collect()
}
