//! The GPU's operations on an input that is overwritten before each of their launches in turn, as
//! another thread could do.

use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use bytemuck::{cast_slice, cast_slice_mut};
use gridwave_gpu::{Binding, Capabilities, Device, Driver, Mailbox, Mark, Source, Stream};
use gridwave_hal::nufft::{ModeOrder, NufftSpec, Period, Purpose};
use gridwave_hal::scatter::{DepositSpec, Footprint, GridAxis, Particles, SphKernel};
use gridwave_hal::{
    Backend, DType, Formula, Handle, Operation, Precision, Queue, Result, Scalar, View,
};
use gridwave_wgpu::{Profile, Wgpu};
use libtest_mimic::{Arguments, Trial};

const COUNT: usize = 64;

macro_rules! cases {
    ($($case:ident),* $(,)?) => { [$((stringify!($case), $case as fn(&Bench))),*] };
}

fn main() -> ExitCode {
    let required = std::env::var("GRIDWAVE_REQUIRE").unwrap_or_default();
    let is_required = required.split(',').any(|name| name.trim().starts_with("wgpu"));
    let is_absent = Wgpu::list().unwrap().is_empty() && !is_required;
    let cases = cases![
        particles_that_go_bad_draw_no_more_than_their_weight,
        points_that_leave_their_bins_while_they_are_sorted_are_an_error,
    ];
    let trials = cases.map(|(name, case)| {
        let run = move || Bench::open().map(|bench| case(&bench)).map_err(Into::into);
        let kind = if is_absent { "no adapter" } else { "" };
        Trial::test(name, run).with_kind(kind).with_ignored_flag(is_absent)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit_code()
}

/// A write that waits for so many further launches.
struct Write {
    launches: usize,
    memory: Handle,
    values: Vec<f32>,
}

/// A driver that slips a write into its queue.
struct Meddler(Wgpu, Arc<Mutex<Option<Write>>>);

impl Driver for Meddler {
    fn capabilities(&self) -> &Capabilities {
        self.0.capabilities()
    }

    fn allocate(&self, bytes: usize) -> Result<Handle> {
        self.0.allocate(bytes)
    }

    fn is_drained(&self) -> bool {
        self.0.is_drained()
    }

    fn stream<'a>(&'a self, _: &'a Queue) -> &'a dyn Stream {
        self
    }

    unsafe fn compile(&self, source: &Source) -> Result<Handle> {
        // SAFETY: The caller's promise.
        unsafe { self.0.compile(source) }
    }
}

impl Stream for Meddler {
    unsafe fn launch(
        &self,
        kernel: &Handle,
        groups: usize,
        bindings: &[Binding<'_>],
        parameters: &[u8],
    ) -> Result<()> {
        let mut pending = self.1.lock().unwrap();
        if let Some(Write { memory, values, .. }) = pending.take_if(|write| write.launches == 0) {
            self.0.upload(&memory, 0, cast_slice(&values))?;
        }
        pending.iter_mut().for_each(|write| write.launches -= 1);
        // SAFETY: The caller's promise, which holds whatever the buffers do.
        unsafe { self.0.launch(kernel, groups, bindings, parameters) }
    }

    fn upload(&self, memory: &Handle, offset: usize, bytes: &[u8]) -> Result<()> {
        self.0.upload(memory, offset, bytes)
    }

    fn download(&self, memory: &Handle, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.0.download(memory, offset, bytes)
    }

    fn mailbox(&self) -> Result<Box<dyn Mailbox + '_>> {
        self.0.mailbox()
    }

    fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    fn mark(&self) -> Result<Mark<'_>> {
        self.0.mark()
    }

    fn finish(&self) -> Result<()> {
        self.0.finish()
    }
}

struct Bench {
    gpu: Device,
    queue: Queue,
    write: Arc<Mutex<Option<Write>>>,
}

impl Bench {
    fn open() -> Result<Self> {
        let write = Arc::default();
        let gpu = Device::new(Meddler(Wgpu::open(0, Profile::Baseline)?, Arc::clone(&write)));
        Ok(Self { gpu, queue: Queue::default(), write })
    }

    fn memory(&self, values: &[f32]) -> Handle {
        let Meddler(driver, _) = self.gpu.driver().unwrap();
        let memory = driver.allocate(size_of_val(values).next_multiple_of(256)).unwrap();
        driver.upload(&memory, 0, cast_slice(values)).unwrap();
        memory
    }

    fn array(&self, values: &[f32], shape: &[usize]) -> View {
        let buffer = self.gpu.wrap(self.memory(values), size_of_val(values).next_multiple_of(256));
        View::contiguous(buffer, DType::F32, shape)
    }

    /// The outcomes of `call` on an array that turns from `before` into `after` at each launch.
    fn outcomes<R>(&self, [before, after]: [&[f32]; 2], call: impl Fn(View) -> R) -> Vec<R> {
        let outcome = |launches| {
            let memory = self.memory(before);
            let buffer = self.gpu.wrap(memory.clone(), size_of_val(before));
            let input = View::contiguous(buffer, DType::F32, &[before.len()]);
            *self.write.lock().unwrap() = Some(Write { launches, memory, values: after.to_vec() });
            let outcome = call(input);
            self.write.lock().unwrap().take().is_none().then_some(outcome)
        };
        (0..).map_while(outcome).collect()
    }
}

fn points_that_leave_their_bins_while_they_are_sorted_are_an_error(bench: &Bench) {
    let spec = NufftSpec {
        is_real: false,
        precision: Precision::Single,
        modes: [256].into_iter().collect(),
        orders: [ModeOrder::Centred].into_iter().collect(),
        tolerance: 1e-4,
        periods: [Period { length: 1.0, origin: 0.0 }].into_iter().collect(),
        purpose: Purpose::Transform,
        batch: None,
        deterministic: false,
    };
    let spread = Vec::from_iter((0..COUNT).map(|i| i as f32 / COUNT as f32));
    let plan = |points| {
        bench.gpu.plan_nufft(&bench.queue, &spec, &[points]).err().map(|error| error.message)
    };
    assert!(bench.outcomes([&spread, &spread], plan).iter().all(Option::is_none));
    // The write comes either before both readings, or between them.
    let errors = bench.outcomes([&spread, &[0.5; COUNT]], plan);
    assert!(errors[0].is_none() && errors.last().unwrap().is_some(), "{errors:?}");
    assert!(errors.iter().flatten().all(|error| error.contains("changed")), "{errors:?}");
}

fn particles_that_go_bad_draw_no_more_than_their_weight(bench: &Bench) {
    let good = Vec::from_iter((0..COUNT).map(|i| 0.5 * (i as f32 / COUNT as f32).powi(3)));
    let bad =
        [f32::NAN, f32::INFINITY, -f32::INFINITY, -1e30, 1e30, -0.2, 0.0, 0.1].repeat(COUNT / 8);
    let steady = Formula::array(bench.array(&good, &[COUNT]));
    let weights = Formula::constant(&[1, COUNT], Scalar::Real(1.0), DType::F32);
    let total = |positions: &Formula, radii: &Formula| -> Result<f32> {
        let axis =
            GridAxis { cells: 32, low: 0.0, density: 32.0, is_periodic: true, derivative: 0 };
        let particles = Particles {
            axes: [axis; 2].into_iter().collect(),
            positions: [positions, &steady].into_iter().cloned().collect(),
            footprint: Footprint::Sph(SphKernel::WendlandC2, radii.clone()),
        };
        let mut cells = [0.0; 32 * 32];
        let grid = bench.array(&cells, &[1, 32, 32]);
        let spec = DepositSpec { is_fresh: true, deterministic: false };
        let (particles, weights, target) = (Box::new(particles), weights.clone(), grid.clone());
        let deposit = Operation::Deposit { spec, particles, weights, target };
        let (description, arguments) = deposit.describe(bench.gpu.properties().alignment);
        bench.gpu.run(&bench.queue, &bench.gpu.prepare(&description)?.handle, &arguments)?;
        bench.gpu.download(&bench.queue, &grid.buffer, 0, cast_slice_mut(&mut cells))?;
        Ok(cells.iter().sum::<f32>() / COUNT as f32)
    };
    // On a periodic grid, a particle leaves all its weight wherever it lands.
    let moved = bench.outcomes([&good, &bad], |x| total(&Formula::array(x), &steady));
    assert!(moved.iter().flatten().all(|total| (total - 1.0).abs() < 1e-3), "{moved:?}");
    // With a new radius, it may be drawn in a second band.
    let resized = bench.outcomes([&good, &bad], |radii| total(&steady, &Formula::array(radii)));
    assert!(resized.iter().flatten().all(|total| (0.0..=2.0).contains(total)), "{resized:?}");
    for outcomes in [moved, resized] {
        assert!(outcomes[0].is_err() && outcomes.iter().flatten().count() > 4, "{outcomes:?}");
    }
}
