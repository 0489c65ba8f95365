//! Hands each method of [`Backend`] to the module that does the work.

use std::sync::Arc;

use gridwave_hal::fft::FftSpec;
use gridwave_hal::nufft::{NufftPlan, NufftSpec};
use gridwave_hal::{
    Arguments, Backend, Buffer, DType, Description, Direct, Foreign, Handle, PoolControl, Prepared,
    Properties, Queue, Result, Streams, Summary, View,
};

use crate::device::Cpu;
use crate::{allocation, fft, memory, nufft, prepared, scatter};

impl Backend for Cpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn pool(&self) -> &dyn PoolControl {
        self.heap.pool()
    }

    fn clear_caches(&self) {
        self.tables.clear();
        self.heap.clear();
    }

    fn streams(&self) -> Option<&dyn Streams> {
        None
    }

    fn allocate(&self, _: &Queue, bytes: usize) -> Result<Buffer> {
        self.heap.buffer(bytes)
    }

    fn allocate_like(
        &self,
        _: &Queue,
        bytes: usize,
        dtype: DType,
        source: &Buffer,
    ) -> Result<Buffer> {
        self.heap.buffer_like(bytes, dtype, source)
    }

    fn adopt(&self, _: &Queue, memory: Foreign) -> Result<(Buffer, usize)> {
        Ok((allocation::adopt(memory), 0))
    }

    fn address(&self, buffer: &Buffer) -> Option<usize> {
        Some(memory::start(buffer, 0..0, 1).expose_provenance())
    }

    fn upload(&self, _: &Queue, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        memory::upload(buffer, offset, bytes);
        Ok(())
    }

    fn download(&self, _: &Queue, buffer: &Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        memory::download(buffer, offset, bytes);
        Ok(())
    }

    fn synchronize(&self, _: &Queue) -> Result<()> {
        Ok(())
    }

    fn plan_fft(&self, spec: &FftSpec) -> Result<Prepared> {
        let plan = fft::Plan::new(self, spec)?;
        Ok(Prepared { bytes: plan.bytes(), handle: Handle::new(plan) })
    }

    fn bounds(&self, _: &Queue, points: &[View]) -> Result<Vec<[f64; 2]>> {
        nufft::bounds(self, points)
    }

    fn estimate_nufft(&self, spec: &NufftSpec, points: usize) -> Option<f64> {
        nufft::estimate(spec, points)
    }

    fn plan_nufft(&self, _: &Queue, spec: &NufftSpec, points: &[View]) -> Result<NufftPlan> {
        nufft::plan(self, spec, points)
    }

    fn plan_scatter(&self, _: &Queue, index: &View, size: usize) -> Result<Option<Handle>> {
        Ok(scatter::Plan::new(index, size).map(Handle::new))
    }

    fn prepare(&self, description: &Description) -> Result<Prepared> {
        let prepared = prepared::Prepared::new(self, description)?;
        Ok(Prepared { bytes: size_of_val(&prepared), handle: Handle::new(prepared) })
    }

    fn run(&self, _: &Queue, prepared: &Handle, arguments: &Arguments) -> Result<()> {
        prepared.get::<prepared::Prepared>().run(self, arguments)
    }

    fn direct(&self, prepared: &Handle) -> Option<Arc<dyn Direct>> {
        prepared.get::<prepared::Prepared>().direct()
    }

    fn summary(&self, prepared: &Handle, arguments: &Arguments) -> Result<Summary> {
        prepared.get::<prepared::Prepared>().summary(arguments)
    }
}
