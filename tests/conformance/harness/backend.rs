//! The fixed list of backends, and what their absence means.

use std::fmt;
use std::sync::OnceLock;

use gridwave::dynamic::testing;
use gridwave::{Device, ErrorKind};

use super::{Outcome, Stop};

/// The device that the cases on each running backend share.
static SHARED: [OnceLock<gridwave::Result<Device>>; Backend::NAMES.len()] =
    [const { OnceLock::new() }; Backend::NAMES.len()];

/// A kind of device, or a way to use one.
#[derive(Clone, Copy, PartialEq)]
pub enum Backend {
    Cpu,
    Cuda,
    /// wgpu with every feature, and with no bounds checks, as it is released.
    Wgpu,
    /// wgpu with default limits and no optional feature, as on Metal or DX12.
    WgpuBaseline,
    /// Compiles CUDA kernels and runs none.
    Ptxas,
    /// A CUDA card held to the instructions and the limits of a T4, of an A100 and of an L4.
    Turing,
    Ampere,
    Ada,
    /// wgpu held to the features and the limits of those makers' GPUs.
    Apple,
    Amd,
}

impl Backend {
    /// Those that compute results.
    pub const RUNNING: [Self; 4] = [Self::Cpu, Self::Cuda, Self::Wgpu, Self::WgpuBaseline];
    /// Those that stand in for other GPUs. They have trials only if they are required.
    pub const PROFILES: [Self; 5] = [Self::Turing, Self::Ampere, Self::Ada, Self::Apple, Self::Amd];
    const NAMES: [&str; 10] = [
        "cpu",
        "cuda",
        "wgpu",
        "wgpu-baseline",
        "ptxas",
        "cuda-turing",
        "cuda-ampere",
        "cuda-ada",
        "wgpu-apple",
        "wgpu-amd",
    ];

    /// The device that the cases on this backend share. It is opened on first use.
    pub fn shared(self, required: Requirements) -> Outcome<Device> {
        let opened = SHARED[self as usize].get_or_init(|| {
            let device = match self {
                Self::Cpu | Self::Cuda => Device::open(&self.to_string()),
                _ => self.separate(),
            };
            device.inspect(|device| eprintln!("{self} is {}", device.product()))
        });
        opened.as_ref().cloned().map_err(|error| required.judge(self, error))
    }

    /// A new logical device, with a memory pool and caches of its own.
    pub fn separate(self) -> gridwave::Result<Device> {
        match self {
            Self::Wgpu => testing::open_wgpu_profile("unchecked"),
            Self::WgpuBaseline => testing::open_wgpu_profile("baseline"),
            Self::Apple => testing::open_wgpu_profile("apple"),
            Self::Amd => testing::open_wgpu_profile("amd"),
            Self::Turing => testing::open_cuda_held_to(75),
            Self::Ampere => testing::open_cuda_held_to(80),
            Self::Ada => testing::open_cuda_held_to(89),
            _ => testing::open_separate(&self.to_string()),
        }
    }

    /// The reason to ignore a case if `capability` is absent. Only wgpu adapters may lack one.
    pub fn may_lack(self, capability: &str, present: bool) -> Outcome<Option<String>> {
        match self {
            _ if present => Ok(None),
            Self::Wgpu | Self::WgpuBaseline | Self::Apple => {
                Ok(Some(format!("the device has no {capability}")))
            }
            _ => Err(Stop::Failed(format!("{self} must support {capability}"))),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}

/// The backends whose absence is a failure.
#[derive(Clone, Copy, Default)]
pub struct Requirements([bool; Backend::NAMES.len()]);

impl Requirements {
    /// Reads a list of names with commas between them.
    pub fn parse(list: &str) -> Result<Self, String> {
        let mut required = Self::default();
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let Some(index) = Backend::NAMES.iter().position(|&known| known == name) else {
                let known = Backend::NAMES.join(", ");
                return Err(format!("GRIDWAVE_REQUIRE names {name:?}; choose among {known}"));
            };
            required.0[index] = true;
        }
        Ok(required)
    }

    pub fn names(self, backend: Backend) -> bool {
        self.0[backend as usize]
    }

    /// What it means for a trial that `backend` did not open.
    pub fn judge(self, backend: Backend, error: &gridwave::Error) -> Stop {
        if error.kind() != ErrorKind::Unavailable {
            error.into()
        } else if self.names(backend) {
            Stop::Failed(format!("GRIDWAVE_REQUIRE names {backend}, but it is absent: {error}"))
        } else {
            // The rest of the message is a remedy, too long to repeat on every line.
            let message = error.to_string();
            Stop::Ignored(message.split(';').next().unwrap_or_default().into())
        }
    }
}
