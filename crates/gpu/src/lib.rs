//! Gridwave's GPU kernels, written once for CUDA and wgpu. Programs use the `gridwave` crate:
//! nothing here is stable.
//!
//! Decisions, with their reasons:
//!
//! - **Kernels are Rust, recorded by a typed builder** (`builder`) and printed as PTX or WGSL
//!   (`render`). One algorithm then serves both, and no text is pasted together.
//! - **A kernel's recipe is its cache key.** Whatever shapes the code is a field of the recipe, and
//!   whatever does not is an argument, so a stale kernel cannot be picked and values never recompile.
//! - **Kernels touch users' arrays only through hooks** (`hooks`), which brings strides, casts and
//!   callbacks to every kernel at once.
//! - **[`Capabilities`] select variants.** CUDA is never held to WGSL's limits, and every operation
//!   has a form that needs no optional feature.
//! - **Preparing an operation runs its host code once, on slots in place of memory.** The launches
//!   are recorded (`recording`), their kernels compile together, and a run only replays them. So
//!   each algorithm is written as plain calls, and none needs a second form.
//! - **A launch may wait on the host while its kernel compiles** (`backlog`), so that the kernels of
//!   a whole job compile side by side. No other kernel stands in for it, which would change the bits.
//! - **A [`Driver`] only allocates, copies, compiles and launches.** The pool and caches are here.

mod backend;
mod backlog;
mod builder;
mod capabilities;
mod check;
mod clear;
mod compact;
mod compilation;
mod context;
mod device;
mod driver;
mod elementary;
mod exact;
mod fft;
mod hooks;
mod kernels;
mod launch;
mod map;
mod matmul;
mod memory;
mod nufft;
mod order;
mod prepared;
mod recording;
mod reduce;
mod render;
mod resample;
mod scatter;
mod sort;
mod source;
mod void;
mod wide;
mod work;

pub use capabilities::{Capabilities, Language, PtxTarget};
use context::Gpu;
pub use device::Device;
pub use driver::{Binding, Driver, Mailbox, Mark, REPORT_WORDS, Report, Stream};
pub use source::{MAX_PARAMETER_BYTES, Source};
