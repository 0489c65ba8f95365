//! What a GPU can do, which selects the variants of its kernels.

use gridwave_hal::Precision;

/// The language that a driver compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// NVIDIA's virtual instruction set.
    Ptx(PtxTarget),
    /// WGSL with wgpu's extensions.
    Wgsl {
        /// The largest parameter block that is immediate data.
        immediate_bytes: usize,
    },
}

/// What a module of PTX declares that it needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PtxTarget {
    /// Of the language: major and minor.
    pub version: (u32, u32),
    /// Such as 90 for `sm_90`. Every later card runs it too.
    pub architecture: u32,
}

/// The limits and optional features that select kernel variants.
#[derive(Clone, Debug)]
pub struct Capabilities {
    /// The product's name.
    pub product: String,
    /// The language that [`crate::Driver::compile`] takes.
    pub language: Language,
    /// The device's memory in bytes, or an estimate where the driver does not tell.
    pub memory_bytes: usize,
    /// Workgroups that run apart from each other (multiprocessors), or an estimate.
    pub processors: usize,
    /// The most threads in a workgroup.
    pub max_threads: usize,
    /// The most shared memory for a workgroup, in bytes, after opting in.
    pub shared_bytes: usize,
    /// The most buffers that one kernel may bind.
    pub max_bindings: usize,
    /// The largest buffer, in bytes.
    pub max_buffer_bytes: usize,
    /// The longest range of a buffer that may be bound, in bytes.
    pub max_binding_bytes: usize,
    /// A bound range starts at a multiple of this many bytes: a power of two, at least 16.
    pub binding_alignment: usize,
    /// Whether a kernel may write one range of a buffer while it binds another for reading.
    pub binds_ranges_apart: bool,
    /// The loop iterations, all counted together, that one thread may safely run.
    pub max_iterations: usize,
    /// If the system ends work that runs for long: the simple operations, of all threads together, that one
    /// submission may have. They take well under a second.
    pub submission_work: Option<f64>,
    /// Arithmetic in `f64`.
    pub f64: bool,
    /// Arithmetic in 64-bit integers.
    pub i64: bool,
    /// Atomic addition of `f32` in device memory.
    pub f32_atomics: bool,
    /// Atomic addition of `f64` in device memory.
    pub f64_atomics: bool,
    /// Every atomic operation on 64-bit integers.
    pub i64_atomics: bool,
    /// One atomic addition for a vector of 2 or 4 `f32` (`sm_90` and later).
    pub vector_atomics: bool,
    /// Whether `f64` is known to take at most a few times as long as `f32`. On most cards it takes 32
    /// or 64 times as long.
    pub fast_f64: bool,
    /// The fewest threads that a subgroup may have, as a power of two. It is 1 if they cannot exchange values.
    pub subgroup_threads: usize,
    /// Warps with matrix units that multiply many times as fast as their threads do: in `f16`, and in
    /// `f64` if that is fast.
    pub matrix_units: bool,
    /// The most workgroups that run together and write to each other's shared memory. It may be 1.
    pub max_cluster: usize,
    /// The size of the cache through which a workgroup can wait for earlier ones of its launch, and read
    /// what they wrote. It is 0 if none can.
    pub coherent_bytes: usize,
}

impl Capabilities {
    /// [`Self::submission_work`] for a card of its own, whose speed goes roughly with its memory.
    pub fn work_of_card(memory_bytes: usize) -> f64 {
        32.0 * memory_bytes as f64
    }

    /// Whether arithmetic is done as it is written, and rounds as IEEE 754 says.
    pub(crate) fn rounds_exactly(&self) -> bool {
        self.is_ptx()
    }

    pub(crate) fn is_ptx(&self) -> bool {
        matches!(self.language, Language::Ptx(_))
    }

    /// Whether one instruction rounds two `f32` to `f16`.
    pub(crate) fn packs_halves(&self) -> bool {
        matches!(self.language, Language::Ptx(target) if target.architecture >= 80)
    }

    /// Whether shared memory, and not their registers, bounds the small workgroups that run together.
    pub(crate) fn lacks_shared_memory(&self) -> bool {
        self.shared_bytes <= 64 << 10
    }

    /// The largest new array that can be bound whole, in a block from the pool that may be an eighth larger.
    pub(crate) fn bindable_bytes(&self) -> usize {
        self.max_binding_bytes / 9 * 8
    }

    pub(crate) fn binds_whole(&self, bytes: f64) -> bool {
        bytes <= self.bindable_bytes() as f64
    }

    /// The most bytes for one array of scratch, which [`Self::binds_whole`].
    pub(crate) fn scratch_bytes(&self) -> usize {
        (self.max_binding_bytes / 4 * 3).min(self.memory_bytes / 8).min(1 << 30)
    }

    /// Whether real numbers of this precision can be added atomically in device memory.
    pub(crate) fn adds_atomically(&self, precision: Precision) -> bool {
        if precision == Precision::Single { self.f32_atomics } else { self.f64_atomics }
    }
}
