//! A [`Device`] as a backend.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use gridwave_hal::fft::FftSpec;
use gridwave_hal::nufft::{NufftPlan, NufftSpec};
use gridwave_hal::{
    Arguments, Backend, Buffer, Description, Foreign, Handle, Owner, PoolControl, Prepared,
    Properties, Queue, Result, Streams, Summary, View,
};

use crate::memory::{Allocation, Origin, memory_of};
use crate::{Device, Driver, Gpu, backlog, check, fft, nufft, prepared, scatter};

/// The bindings that a kernel may need beside the user's arrays: its input, tables and output.
const OWN_BINDINGS: usize = 3;
const SORTING: &str = "planning for new points";

impl Device {
    /// Runs the shared kernels through `driver`.
    pub fn new(driver: impl Driver) -> Self {
        let device = driver.capabilities();
        let properties = Properties {
            product: device.product.clone(),
            max_arrays: device.max_bindings.saturating_sub(OWN_BINDINGS),
            alignment: device.binding_alignment,
            f64: device.f64,
            fast_f64: device.fast_f64,
            matrix_units: device.matrix_units,
            i64: device.i64,
            term_nanoseconds: nufft::term_nanoseconds(device),
        };
        Self::with_properties(driver, properties)
    }
}

impl Backend for Device {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn pool(&self) -> &dyn PoolControl {
        &self.pool
    }

    fn clear_caches(&self) {
        self.driver.is_drained();
        self.kernels.clear();
        self.tables.clear();
        self.pool.clear();
    }

    fn kernels_written(&self) -> usize {
        self.kernels_written.load(Ordering::Relaxed)
    }

    fn kernels_in_f64(&self) -> usize {
        self.kernels_in_f64.load(Ordering::Relaxed)
    }

    fn streams(&self) -> Option<&dyn Streams> {
        self.driver.streams()
    }

    fn allocate(&self, queue: &Queue, bytes: usize) -> Result<Buffer> {
        self.buffer(queue, bytes)
    }

    fn adopt(&self, queue: &Queue, memory: Foreign) -> Result<(Buffer, usize)> {
        self.borrow(queue, memory)
    }

    fn address(&self, buffer: &Buffer) -> Option<usize> {
        self.driver.address(memory_of(buffer))
    }

    fn lend(&self, queue: &Queue, buffer: &Buffer) -> Result<()> {
        // The borrower may queue work on streams that are never known here. Only the driver can wait
        // for those without spoiling a capture, which it does when it frees the memory.
        buffer.get::<Allocation>().block.retire();
        self.acquire(queue, memory_of(buffer))
    }

    fn provider(&self, queue: &Queue, buffer: &Buffer) -> Option<Owner> {
        let Origin::Provided { allocator, owner, .. } = &buffer.get::<Allocation>().origin else {
            return None;
        };
        Arc::ptr_eq(allocator, queue.allocator.as_ref()?).then(|| Arc::clone(owner))
    }

    fn upload(&self, queue: &Queue, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        // A driver may hold on to its staging memory until it is next asked about its queue.
        self.pool.clock().stamp(bytes.len());
        Gpu::on(self, queue).upload(buffer, offset, bytes)
    }

    fn download(
        &self,
        queue: &Queue,
        buffer: &Buffer,
        offset: usize,
        bytes: &mut [u8],
    ) -> Result<()> {
        Gpu::on(self, queue).download(buffer, offset, bytes)
    }

    fn synchronize(&self, queue: &Queue) -> Result<()> {
        let stream = self.waitable(queue, "waiting for the device")?;
        backlog::flush()?;
        stream.wait_if_watched()?;
        stream.synchronize()?;
        check::heed(self.driver.take_alarm())
    }

    fn plan_fft(&self, spec: &FftSpec) -> Result<Prepared> {
        let transform = fft::Transform::new(&Gpu::lasting_on(self), spec.clone())?;
        Ok(Prepared { bytes: transform.bytes(), handle: Handle::new(transform) })
    }

    fn bounds(&self, queue: &Queue, points: &[View]) -> Result<Vec<[f64; 2]>> {
        self.waitable(queue, SORTING)?;
        backlog::gather(|| nufft::bounds(&Gpu::on(self, queue), points))
    }

    fn estimate_nufft(&self, spec: &NufftSpec, points: usize) -> Option<f64> {
        nufft::estimate(&Gpu::lasting_on(self), spec, points)
    }

    fn plan_nufft(&self, queue: &Queue, spec: &NufftSpec, points: &[View]) -> Result<NufftPlan> {
        self.waitable(queue, SORTING)?;
        let plan = backlog::gather(|| nufft::Plans::new(&Gpu::on(self, queue), spec, points))?;
        Ok(NufftPlan { largest_coordinate: plan.largest_coordinate(), handle: Handle::new(plan) })
    }

    fn plan_scatter(&self, queue: &Queue, index: &View, size: usize) -> Result<Option<Handle>> {
        if self.driver.stream(queue).is_capturing()? {
            return Ok(None);
        }
        let plan = backlog::gather(|| scatter::Plan::new(&Gpu::on(self, queue), index, size))?;
        Ok(plan.map(Handle::new))
    }

    fn prepare(&self, description: &Description) -> Result<Prepared> {
        let prepared = prepared::Prepared::new(self, description)?;
        Ok(Prepared { bytes: prepared.bytes(), handle: Handle::new(prepared) })
    }

    fn compile_together(&self, work: &mut dyn FnMut()) -> Result<()> {
        backlog::gather(|| {
            work();
            Ok(())
        })
    }

    fn run(&self, queue: &Queue, prepared: &Handle, arguments: &Arguments) -> Result<()> {
        prepared.get::<prepared::Prepared>().run(self, queue, arguments)
    }

    fn summary(&self, prepared: &Handle, _: &Arguments) -> Result<Summary> {
        Ok(prepared.get::<prepared::Prepared>().summary())
    }
}
