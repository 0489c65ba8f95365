//! Gridwave's CUDA driver. Programs use the `gridwave` crate.
//!
//! Decisions, with their reasons:
//!
//! - **The driver loads at run time, when a device is first opened or listed.** The build
//!   needs no toolkit, and a missing or broken library is an error with a remedy.
//! - **Every call to the driver runs in the device's primary context, and leaves the thread's as it
//!   was.** Any thread may then use or drop any object, beside any other CUDA library.
//! - **Each buffer knows the streams that have used it.** A use on another stream waits for them on
//!   the device, and a free on the host, which the pool above makes rare. Reads do not wait for reads.
//! - **Nothing waits for the whole context, and every call relaxes the thread's capture mode.** So no
//!   call and no drop spoils anybody's CUDA graph.
//! - **Kernels arrive as PTX, which the driver assembles.** So it is all that a user needs, every
//!   later card is served, and no time goes to a C++ compiler.

mod api;
mod cache;
mod card;
mod compile_only;
mod compiler;
mod context;
mod device;
mod event;
mod graph;
mod kernel;
mod library;
mod mailbox;
mod memory;
mod order;
mod pinned;
mod stream;
mod sys;

pub use compile_only::CompileOnly;
pub use device::Cuda;
