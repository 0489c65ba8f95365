//! Which steps a call takes, as its `tracing` spans tell.

use std::sync::{Arc, Mutex};

use gridwave::dynamic::testing;
use gridwave::fft::{self, FftOptions, FftPlan};
use gridwave::nufft::{NufftOptions, NufftPlan};
use gridwave::scatter::{Combine, ScatterOptions, ScatterPlan};
use gridwave::{Array, Complex, Result, Sign};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// Collects the name of each span.
#[derive(Default)]
struct Names(Mutex<Vec<&'static str>>);

impl Subscriber for Names {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        self.0.lock().unwrap().push(span.metadata().name());
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

// One test, as tracing decides for the whole process whether a span is of interest.
#[test]
fn work_is_planned_and_prepared_once() -> Result<()> {
    let names = Arc::new(Names::default());
    tracing::subscriber::set_global_default(Arc::clone(&names)).unwrap();
    let steps = |call: &dyn Fn() -> Result<()>| {
        names.0.lock().unwrap().clear();
        call().and(call()).map(|()| names.0.lock().unwrap().join(" "))
    };
    let cpu = &testing::open_separate("cpu")?;
    let x = Array::full(&[4, 30], Complex::<f32>::ONE, cpu)?;
    let points = Array::<f32>::linspace(-1.0, 1.0, 30, cpu)?;

    assert_eq!(steps(&|| fft::fft(&x).map(drop))?, "plan prepare run run");
    assert_eq!(steps(&|| (&x * 2.0_f32).eval().map(drop))?, "prepare run run");
    assert_eq!(steps(&|| (x.slice(0, ..)? * 3.0_f32).eval().map(drop))?, "run run");
    let plan = FftPlan::<f32>::fftn(&[4, 30], cpu, &FftOptions::new().axes(-1))?;
    assert_eq!(steps(&|| plan.run(&x).map(drop))?, "prepare run run");
    let plan = plan.store(|bin, _| bin.abs())?;
    assert_eq!(steps(&|| plan.run(&x).map(drop))?, "prepare run run");

    let nufft = || NufftPlan::<f32>::new([&points], &[8], &NufftOptions::new());
    assert_eq!(steps(&|| nufft().map(drop))?, "plan plan");
    let plan = nufft()?;
    assert_eq!(steps(&|| plan.type1(&x, Sign::Plus).map(drop))?, "prepare run run");
    let plan = ScatterPlan::new(points.expr().cast::<u32>(), 2, &ScatterOptions::new())?;
    assert_eq!(steps(&|| plan.scatter(Combine::Add, &x).map(drop))?, "prepare run run");

    cpu.clear_caches();
    assert_eq!(steps(&|| fft::fft(&x).map(drop))?, "plan prepare run run");
    Ok(())
}
