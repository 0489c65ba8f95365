//! How much of an adapter a device uses. All but the full profile serve the tests.

use gridwave_gpu::Capabilities;
use wgpu::{Adapter, Features, Limits};

/// How much of an adapter a device uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// The adapter's own limits, and each optional feature that a kernel can use.
    Full,
    /// WebGPU's default limits and no optional feature, as on the least capable platforms, and with
    /// the check of submissions that Metal needs.
    Baseline,
    /// As the full one, with no bounds checks even in a debug build.
    Unchecked,
    /// As the full one, with shared memory standing in for matrix units. It tests their kernels.
    Matrices,
    /// What wgpu offers on a small Apple GPU, through Metal.
    Apple,
    /// An AMD GPU through Vulkan, with `f64` but no atomic addition of floats.
    Amd,
    /// The baseline with bindings of 1 MiB and brief submissions, so that small work is done in pieces.
    Narrow,
    /// The same with every optional feature.
    NarrowFull,
}

impl Profile {
    /// The one whose name this is, in lower case.
    pub fn named(name: &str) -> Option<Self> {
        let all = [
            Self::Full,
            Self::Baseline,
            Self::Unchecked,
            Self::Matrices,
            Self::Apple,
            Self::Amd,
            Self::Narrow,
            Self::NarrowFull,
        ];
        all.into_iter().find(|profile| format!("{profile:?}").to_lowercase() == name)
    }

    pub(crate) fn features(self, adapter: &Adapter) -> Features {
        let useful = Features::IMMEDIATES
            | Features::SUBGROUP
            | Features::SHADER_F64
            | Features::SHADER_INT64
            | Features::SHADER_FLOAT32_ATOMIC
            | Features::SHADER_INT64_ATOMIC_ALL_OPS;
        let lacking = match self {
            Self::Full | Self::Unchecked | Self::Matrices | Self::NarrowFull => Features::empty(),
            Self::Baseline | Self::Narrow => useful,
            Self::Apple => Features::SHADER_F64 | Features::SHADER_INT64_ATOMIC_ALL_OPS,
            Self::Amd => Features::SHADER_FLOAT32_ATOMIC,
        };
        adapter.features() & useful.difference(lacking)
    }

    pub(crate) fn limits(self, adapter: &Adapter) -> Limits {
        let lesser = Limits { max_compute_workgroup_storage_size: 32 << 10, ..adapter.limits() };
        let most = match self {
            Self::Full | Self::Unchecked | Self::Matrices => adapter.limits(),
            Self::Baseline => Limits::default(),
            Self::Apple => Limits {
                max_storage_buffers_per_shader_stage: 29,
                max_buffers_and_acceleration_structures_per_shader_stage: 29,
                min_storage_buffer_offset_alignment: 32,
                ..lesser
            },
            Self::Amd => lesser,
            Self::Narrow | Self::NarrowFull => {
                Limits { max_storage_buffer_binding_size: 1 << 20, ..Limits::default() }
            }
        };
        most.or_worse_values_from(&adapter.limits())
    }

    /// Changes what neither features nor limits can say.
    pub(crate) fn adjust(self, device: &mut Capabilities) {
        match self {
            Self::Full | Self::Baseline | Self::Unchecked => {}
            Self::Matrices => (device.matrix_units, device.fast_f64) = (true, true),
            // On Metal, wgpu promises subgroups of 4 to 64 threads.
            Self::Apple => {
                (device.processors, device.subgroup_threads) = (10, device.subgroup_threads.min(4));
                device.submission_work = Some(2e10);
            }
            Self::Amd => device.processors = 40,
            Self::Narrow | Self::NarrowFull => {
                (device.processors, device.submission_work) = (2, Some(3e7))
            }
        }
    }

    pub(crate) fn imitates_metal(self) -> bool {
        matches!(self, Self::Baseline | Self::Apple)
    }

    /// Whether a debug build keeps the shaders' bounds checks.
    pub(crate) fn checks_bounds(self) -> bool {
        cfg!(debug_assertions)
            && !matches!(self, Self::Unchecked | Self::Apple | Self::Amd | Self::NarrowFull)
    }
}
