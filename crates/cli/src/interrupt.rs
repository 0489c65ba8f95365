//! Turns Ctrl-C and `SIGTERM` into an error, so that temporary files are removed.
//!
//! Signal crates keep their handlers for the life of the process, which is not ours to change when
//! it is an interpreter's.

use std::sync::atomic::{AtomicU8, Ordering};

use libc::{SIG_DFL, SIG_IGN, SIGINT, SIGTERM, c_int, sighandler_t};

use crate::error::{Result, require};

/// The number of the signal that arrived, or zero.
static SIGNAL: AtomicU8 = AtomicU8::new(0);

/// Notes signals until it is dropped, and then puts the earlier handlers back.
pub struct Watch([(c_int, sighandler_t); 2]);

impl Watch {
    pub fn start() -> Self {
        Self([SIGINT, SIGTERM].map(|signal| {
            // SAFETY: `note` does only what is allowed in a signal handler.
            let earlier = unsafe { libc::signal(signal, note as *const () as sighandler_t) };
            // A shell's background jobs are meant not to see Ctrl-C.
            if earlier == SIG_IGN {
                // SAFETY: ignoring a signal runs no code.
                unsafe { libc::signal(signal, SIG_IGN) };
            }
            (signal, earlier)
        }))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        for (signal, earlier) in self.0 {
            // SAFETY: this handler was in place for this signal before.
            unsafe { libc::signal(signal, earlier) };
        }
    }
}

/// Lets a second signal end the process at once.
extern "C" fn note(signal: c_int) {
    SIGNAL.store(signal as u8, Ordering::Relaxed);
    // SAFETY: a handler may call `signal` for the signal that it handles.
    unsafe { libc::signal(signal, SIG_DFL) };
}

/// Fails once a signal has arrived. Every long loop calls it.
pub fn check() -> Result<()> {
    require!(SIGNAL.load(Ordering::Relaxed) == 0, "interrupted; no output was written");
    Ok(())
}

/// The signal that arrived, which is then forgotten.
pub fn take() -> Option<u8> {
    Some(SIGNAL.swap(0, Ordering::Relaxed)).filter(|&signal| signal != 0)
}
