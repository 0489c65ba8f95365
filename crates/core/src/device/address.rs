//! Device names, and the only calls that load a GPU library.

use std::fmt;
use std::str::FromStr;

use gridwave_cpu::Cpu;
use gridwave_hal::Backend;

use crate::error::invalid;
use crate::{Error, Result};

type AnyBackend = Box<dyn Backend>;

/// The backend that drives a [`Device`](crate::Device).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The host's processors.
    Cpu,
    /// An NVIDIA GPU, through its driver.
    Cuda,
    /// A GPU through Vulkan, Metal or DirectX 12.
    Wgpu,
}

/// A parsed device name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Cpu,
    Cuda(usize),
    Wgpu(usize),
}

impl Address {
    /// The CPU, and the GPUs of every backend whose libraries load.
    pub(crate) fn all() -> Vec<Self> {
        let gpus = (0..cuda::count()).map(Self::Cuda).chain((0..wgpu::count()).map(Self::Wgpu));
        std::iter::once(Self::Cpu).chain(gpus).collect()
    }

    pub(crate) fn kind(self) -> DeviceKind {
        match self {
            Self::Cpu => DeviceKind::Cpu,
            Self::Cuda(_) => DeviceKind::Cuda,
            Self::Wgpu(_) => DeviceKind::Wgpu,
        }
    }

    /// A new backend, with its own queue, pool and caches.
    pub(crate) fn open(self) -> Result<AnyBackend> {
        match self {
            Self::Cpu => Ok(Box::new(Cpu::new())),
            Self::Cuda(index) => cuda::open(index),
            Self::Wgpu(index) => wgpu::open(index),
        }
    }
}

/// The names of the GPUs of `family`, "cuda" or "wgpu", without those that the CPU emulates.
pub fn hardware_gpus(family: &str) -> Vec<String> {
    let count = if family == "cuda" { cuda::hardware_count() } else { wgpu::hardware_count() };
    (0..count).map(|index| format!("{family}:{index}")).collect()
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let (family, index) = name.split_once(':').unwrap_or((name, "0"));
        // `parse` alone would take a plus sign.
        let index = index.parse().ok().filter(|_| !index.starts_with('+'));
        match (family, index) {
            _ if name == "cpu" => Ok(Self::Cpu),
            ("cuda", Some(index)) => Ok(Self::Cuda(index)),
            ("wgpu", Some(index)) => Ok(Self::Wgpu(index)),
            _ => Err(invalid!("{name:?} is not a device; use cpu, cuda, cuda:N, wgpu or wgpu:N")),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
            Self::Wgpu(index) => write!(f, "wgpu:{index}"),
        }
    }
}

#[cfg(feature = "cuda")]
pub(crate) mod cuda {
    use gridwave_cuda::{CompileOnly, Cuda};
    use gridwave_gpu::Device as Gpu;

    use super::{AnyBackend, Result};

    pub(super) fn count() -> usize {
        Cuda::list().map_or(0, |products| products.len())
    }

    pub(super) fn hardware_count() -> usize {
        count()
    }

    pub(super) fn open(index: usize) -> Result<AnyBackend> {
        Ok(Box::new(Gpu::new(Cuda::open(index)?)))
    }

    pub(crate) fn open_held_to(architecture: u32) -> Result<AnyBackend> {
        Ok(Box::new(Gpu::new(Cuda::open_held_to(0, architecture)?)))
    }

    pub(crate) fn open_compiler(architecture: u32) -> Result<AnyBackend> {
        Ok(Box::new(Gpu::new(CompileOnly::new(architecture)?)))
    }
}

#[cfg(feature = "wgpu")]
pub(crate) mod wgpu {
    use gridwave_gpu::Device as Gpu;
    use gridwave_wgpu::{Profile, Wgpu};

    use super::{AnyBackend, Result, invalid};

    pub(super) fn count() -> usize {
        Wgpu::list().map_or(0, |products| products.len())
    }

    pub(super) fn hardware_count() -> usize {
        Wgpu::hardware_count().unwrap_or(0)
    }

    pub(super) fn open(index: usize) -> Result<AnyBackend> {
        Ok(Box::new(Gpu::new(Wgpu::open(index, Profile::Full)?)))
    }

    pub(crate) fn open_profile(name: &str) -> Result<AnyBackend> {
        let profile =
            Profile::named(name).ok_or_else(|| invalid!("wgpu has no profile {name:?}"))?;
        Ok(Box::new(Gpu::new(Wgpu::open(0, profile)?)))
    }
}

/// Stands in for the module of a backend whose feature is off.
macro_rules! when_left_out {
    ($module:ident, $feature:literal, $($open_for_tests:ident($argument:ty)),+) => {
        #[cfg(not(feature = $feature))]
        pub(crate) mod $module {
            use super::{AnyBackend, Error, Result};

            pub(super) fn count() -> usize {
                0
            }

            pub(super) fn hardware_count() -> usize {
                0
            }

            pub(super) fn open(_index: usize) -> Result<AnyBackend> {
                let message = format!(
                    "this build has no {0} support; turn on the `{0}` feature of gridwave",
                    $feature
                );
                Err(Error::new(crate::ErrorKind::Unavailable, message))
            }

            $(pub(crate) fn $open_for_tests(_: $argument) -> Result<AnyBackend> {
                open(0)
            })+
        }
    };
}

when_left_out!(cuda, "cuda", open_held_to(u32), open_compiler(u32));
when_left_out!(wgpu, "wgpu", open_profile(&str));

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn any_text_is_refused_or_names_what_it_says(
            name in r"(cpu|cuda|wgpu|\PC{0,4})[: ]{0,2}([-+]?[0-9]{0,22}|\PC{0,3})"
        ) {
            match name.parse() {
                Ok(Address::Cpu) => prop_assert_eq!(name, "cpu"),
                Ok(address) => {
                    let (family, digits) = name.split_once(':').unwrap_or((&name, "0"));
                    let index = digits.trim_start_matches('0');
                    prop_assert_eq!(address.to_string(), format!("{family}:{index:0>1}"));
                }
                Err(error) => prop_assert!(Error::to_string(&error).contains("cuda:N")),
            }
        }
    }

    #[test]
    fn names_parse_to_their_canonical_form_or_not_at_all() {
        for (name, canonical) in [("cpu", "cpu"), ("cuda", "cuda:0"), ("wgpu:12", "wgpu:12")] {
            assert_eq!(name.parse::<Address>().unwrap().to_string(), canonical);
        }
        let overflowing = "cuda:99999999999999999999999";
        for name in ["", "gpu", "CPU", "cpu:0", "cuda:", "cuda:-1", "cuda:+1", overflowing] {
            assert!(name.parse::<Address>().is_err(), "{name}");
        }
    }
}
