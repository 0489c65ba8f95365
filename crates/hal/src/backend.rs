//! The trait that each kind of device implements.

use std::any::Any;
use std::sync::Arc;

use crate::fft::FftSpec;
use crate::nufft::{NufftPlan, NufftSpec};
use crate::{
    Arguments, Buffer, DType, Description, Foreign, Handle, Owner, PoolControl, Queue, Result,
    Streams, View,
};

/// What a device is and what it can do.
#[derive(Clone, Debug)]
pub struct Properties {
    /// The product's name, such as "NVIDIA H100 80GB HBM3".
    pub product: String,
    /// The most distinct buffers that the formulas of one operation may read together.
    pub max_arrays: usize,
    /// The memory for a slot starts at a multiple of this many bytes, at least 16.
    pub alignment: usize,
    /// Whether formulas and transforms may use `f64`. Any type can be stored and transferred.
    pub f64: bool,
    /// Whether `f64` is known to take at most a few times as long as `f32`.
    pub fast_f64: bool,
    /// Whether kernels may multiply on matrix units.
    pub matrix_units: bool,
    /// Whether formulas may use `i64`.
    pub i64: bool,
    /// About the time that a direct Fourier sum takes for each term and axis, in the nanoseconds of
    /// [`Backend::estimate_nufft`].
    pub term_nanoseconds: f64,
}

/// Something that a backend has made for later use.
#[derive(Clone, Debug)]
pub struct Prepared {
    /// Goes back to the backend.
    pub handle: Handle,
    /// About how much memory it keeps alive.
    pub bytes: usize,
}

/// How a prepared operation runs.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The algorithm and its sizes, for people to read.
    pub method: String,
    /// The kernels that a run launches, or its sweeps over the data.
    pub passes: usize,
    /// The most memory that a run takes beside its arrays.
    pub scratch_bytes: usize,
}

/// A brief operation on the host with two slots and no scalars, which cannot fail.
pub trait Direct: Send + Sync {
    /// # Safety
    ///
    /// The slots start at `source` and at `target`, on the terms of [`Arguments`].
    unsafe fn run(&self, source: *const u8, target: *mut u8);
}

/// One device. Any thread may add work to any of its queues, each of which keeps its order.
pub trait Backend: Any + Send + Sync {
    /// What the device is and what it can do.
    fn properties(&self) -> &Properties;

    /// The device's memory pool.
    fn pool(&self) -> &dyn PoolControl;

    /// Frees pooled memory and forgets cached kernels, tables and the peak of memory use.
    fn clear_caches(&self);

    /// How many kernels it has written for a driver to compile.
    fn kernels_written(&self) -> usize {
        0
    }

    /// Those of them that compute in `f64`.
    fn kernels_in_f64(&self) -> usize {
        0
    }

    /// The means to use other streams, on a device that has them.
    fn streams(&self) -> Option<&dyn Streams>;

    /// A buffer of at least `bytes` bytes, which may be zero. Its contents are arbitrary.
    fn allocate(&self, queue: &Queue, bytes: usize) -> Result<Buffer>;

    /// The same for elements of `dtype` that are computed from `source`, in its kind of memory.
    fn allocate_like(&self, queue: &Queue, bytes: usize, _: DType, _: &Buffer) -> Result<Buffer> {
        self.allocate(queue, bytes)
    }

    /// A buffer over `memory`, whose contents are ready for the queue's later work, and the byte of
    /// it at which that memory starts. Elements must be aligned: on a GPU to their size, and on the
    /// CPU to that of their parts.
    fn adopt(&self, queue: &Queue, memory: Foreign) -> Result<(Buffer, usize)>;

    /// The address of the start of `buffer`, unless the device hides it.
    fn address(&self, buffer: &Buffer) -> Option<usize>;

    /// Readies `buffer` for another library, whose work on it will follow the queue's.
    fn lend(&self, _: &Queue, _: &Buffer) -> Result<()> {
        Ok(())
    }

    /// What keeps `buffer` alive, if it came from the queue's [`crate::Allocator`].
    fn provider(&self, _: &Queue, _: &Buffer) -> Option<Owner> {
        None
    }

    /// Copies `bytes` into `buffer` from the byte `offset`, a multiple of 4. Only the buffer's last
    /// piece may have a length that is no multiple of 4.
    fn upload(&self, queue: &Queue, buffer: &Buffer, offset: usize, bytes: &[u8]) -> Result<()>;

    /// Waits for queued work, then fills `bytes` from `buffer`, starting at any byte `offset`.
    fn download(
        &self,
        queue: &Queue,
        buffer: &Buffer,
        offset: usize,
        bytes: &mut [u8],
    ) -> Result<()>;

    /// Waits for queued work.
    fn synchronize(&self, queue: &Queue) -> Result<()>;

    /// The steps and tables of a transform, for [`crate::Operation::Fft`].
    fn plan_fft(&self, spec: &FftSpec) -> Result<Prepared>;

    /// The least and the greatest coordinate on each axis of `points`, which are as for
    /// [`Self::plan_nufft`] and give the same error.
    fn bounds(&self, queue: &Queue, points: &[View]) -> Result<Vec<[f64; 2]>>;

    /// About the time of one transform with one set of `points` points, in nanoseconds, or `None`
    /// if the device could not hold it, or has no method for its real values. It allocates nothing, and only
    /// ratios matter.
    fn estimate_nufft(&self, spec: &NufftSpec, points: usize) -> Option<f64>;

    /// Folds and sorts the points: for each axis one array of the shape `[sets.., points]`, all
    /// `F32` or all `F64`, and not empty. The plan keeps no handle to them. `F64` points need no
    /// `f64` support. A NaN or infinite coordinate gives [`crate::nufft::non_finite_point`] for the
    /// lowest position.
    fn plan_nufft(&self, queue: &Queue, spec: &NufftSpec, points: &[View]) -> Result<NufftPlan>;

    /// Sorts an `index` of `I32` with one axis, which is not empty and never changes. Each entry is one
    /// of `size` bins, or -1 for none. There is no plan where the device cannot make or hold one.
    fn plan_scatter(&self, queue: &Queue, index: &View, size: usize) -> Result<Option<Handle>>;

    /// Decides the steps and the scratch of an operation, and compiles all of its kernels.
    fn prepare(&self, description: &Description) -> Result<Prepared>;

    /// Runs `work`, whose operations need not wait for their kernels to compile: their launches wait
    /// instead, until the host needs a result. So the kernels of many compile side by side. Nothing
    /// that `work` computes may reach another thread or library before this returns.
    fn compile_together(&self, work: &mut dyn FnMut()) -> Result<()> {
        work();
        Ok(())
    }

    /// Queues an operation that this device has `prepared`. It waits at most for a check of the data.
    fn run(&self, queue: &Queue, prepared: &Handle, arguments: &Arguments) -> Result<()>;

    /// A way to run a `prepared` operation with less ado, if its own time is so short that this shows.
    fn direct(&self, _prepared: &Handle) -> Option<Arc<dyn Direct>> {
        None
    }

    /// How a `prepared` operation runs. The `arguments` give its scalars, and those of its buffers
    /// that are no slots themselves.
    fn summary(&self, prepared: &Handle, arguments: &Arguments) -> Result<Summary>;
}
