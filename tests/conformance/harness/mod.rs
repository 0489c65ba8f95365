//! Turns cases into trials, one for each backend, and decides which can run on this machine.

mod backend;
mod case;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

pub use backend::{Backend, Requirements};
pub(crate) use case::case;
pub use case::{BASELINE, Case, Cases, FULL, Need, label, slow_and_sampled};
use gridwave::dynamic::testing::{has_matrix_units, open_wgpu_profile};
use gridwave::{Array, Device, ErrorKind};
use libtest_mimic::{Completion, Failed, Trial};

pub type Outcome<T = ()> = Result<T, Stop>;

/// Why a trial stopped early.
pub enum Stop {
    /// This machine cannot run it, for the given reason.
    Ignored(String),
    Failed(String),
}

impl<E: std::fmt::Display> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

/// A trial that passes only if `body` runs to its end.
pub fn trial(name: String, body: impl FnOnce() -> Outcome + Send + 'static) -> Trial {
    Trial::ignorable_test(name, move || match body() {
        Ok(()) => Ok(Completion::Completed),
        Err(Stop::Ignored(reason)) => Ok(Completion::ignored_with(reason)),
        Err(Stop::Failed(message)) => Err(Failed::from(message)),
    })
}

/// The folder of a `topic`'s real data, for cases with [`Need::Data`].
pub fn data_folder(topic: &str) -> Result<PathBuf, &'static str> {
    let root = std::env::var_os("GRIDWAVE_DATA").filter(|folder| !folder.is_empty());
    Ok(PathBuf::from(root.ok_or("GRIDWAVE_DATA is not set")?).join(topic))
}

/// What the person who runs the suite asked for.
#[derive(Clone, Copy)]
pub struct Settings {
    pub required: Requirements,
    /// Whether to run the cases that are slow on this machine too.
    pub patient: bool,
}

impl Settings {
    /// The trial of `case` on `backend`.
    pub fn trial(self, backend: Backend, case: &Case) -> Trial {
        let case = case.clone();
        trial(format!("{backend}::{}", case.name), move || self.run(backend, &case))
    }

    /// The reason to leave a case that `is_slow` here to a long run.
    pub fn defers(self, is_slow: bool) -> Option<String> {
        (is_slow && !self.patient).then(|| "slow here; --include-ignored runs it".into())
    }

    fn run(self, backend: Backend, case: &Case) -> Outcome {
        static LARGE_CASE: Mutex<()> = Mutex::new(());
        // Declared first, so that the turn ends only after the device has freed its memory.
        let mut _turn = None;
        let mut device = backend.shared(self.required)?;
        let is_software = device.product().contains("llvmpipe");
        for &need in &case.needs {
            let lack = match need {
                Need::F64 => backend.may_lack("f64", device.supports_f64())?,
                Need::I64 => backend.may_lack("i64", device.supports_i64())?,
                Need::Data => data_folder("").err().map(String::from),
                Need::SpeedUnless(profile) if profile == backend => None,
                Need::Speed | Need::SpeedUnless(_) => self.defers(is_software),
                Need::Time => self.defers(is_software || device.is_cpu()),
                Need::OwnDevice => {
                    device = backend.separate()?;
                    None
                }
                Need::Matrices if backend == Backend::Wgpu => {
                    device = open_wgpu_profile("matrices")?;
                    None
                }
                Need::Matrices | Need::MatrixUnits => {
                    let has_any = has_matrix_units(&device);
                    (!has_any).then(|| "the device has no matrix units".into())
                }
                Need::NarrowBindings => match backend {
                    Backend::Wgpu | Backend::WgpuBaseline => {
                        device = open_wgpu_profile(if backend == Backend::Wgpu {
                            "narrowfull"
                        } else {
                            "narrow"
                        })?;
                        None
                    }
                    _ => Some("only wgpu's own profiles can narrow their bindings".into()),
                },
                Need::Gibibytes(count) => {
                    _turn = Some(LARGE_CASE.lock().unwrap_or_else(PoisonError::into_inner));
                    (!has_room(&device, count)?).then(|| format!("needs {count} GiB on the device"))
                }
            };
            if let Some(reason) = lack {
                return Err(Stop::Ignored(reason));
            }
        }
        Ok((case.body)(&device)?)
    }
}

fn has_room(device: &Device, gibibytes: usize) -> gridwave::Result<bool> {
    let outcome = Array::<u32>::zeros(&[gibibytes, 1 << 28], device).map(drop);
    device.clear_caches();
    match outcome {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(false),
        outcome => outcome.map(|()| true),
    }
}
