//! Lets a child of `fork` exit.
//!
//! NVIDIA's Vulkan driver joins its threads at exit. A child does not have them, and can wait for
//! ever. So a child ends before the exit handlers that it inherited from the driver.

/// Covers the handlers that the driver has registered so far, as the latest run first.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn skip_handlers_in_children() {
    use std::ffi::{c_int, c_void};

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        fn fflush(stream: *mut c_void) -> c_int;
        safe fn _exit(status: c_int) -> !;
    }

    extern "C" fn leave_if_child(status: c_int, parent: *mut c_void) {
        if parent.addr() != std::process::id() as usize {
            // SAFETY: Null stands for every stream.
            unsafe { fflush(std::ptr::null_mut()) };
            _exit(status);
        }
    }

    let parent = std::ptr::without_provenance_mut(std::process::id() as usize);
    // SAFETY: The handler reads only its argument's value, and this code is never unloaded.
    unsafe { on_exit(leave_if_child, parent) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn skip_handlers_in_children() {}
