//! Gridwave's wgpu driver: Vulkan, Metal and DirectX 12. Programs use the `gridwave` crate.
//!
//! Decisions, with their reasons:
//!
//! - **A kernel starts at once on an idle device, and joins a batch on a busy one.** A submission
//!   costs as much as dozens of dispatches, but a lone kernel should not wait for company.
//! - **A failure to make an object is that call's error. A failure of queued work ends the device.**
//!   The work may have been another thread's, whose results would be wrong in silence.
//! - **On Linux, the exit of the process closes the devices.** A program cannot be asked to: they
//!   may be in statics, or in use by threads that it never joins.
//! - **On a caller's own device, each operation is submitted before its call returns,** and the
//!   device's handlers of errors stay the caller's.
//! - **Release builds drop the shaders' bounds checks.** Debug builds keep them, but for some profiles,
//!   which the conformance suite runs.

mod adapters;
mod capacity;
mod device;
mod driver;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod exit;
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod exit {
    pub(crate) fn precede_driver() {}
}
mod flusher;
mod gate;
mod kernel;
mod mailbox;
mod profile;
mod queue;
mod witness;

pub use driver::Wgpu;
pub use profile::Profile;
