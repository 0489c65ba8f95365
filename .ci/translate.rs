//! Translates a folder of `GRIDWAVE_DUMP_KERNELS` to MSL and HLSL, as wgpu does for Metal and DirectX 12.
//!
//! A variant that uses a feature which an API lacks is never made for it, so it is only counted. Every kernel
//! that is not optional must have some variant for each API.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Module};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Both APIs have these limits on a workgroup.
const THREADS: u32 = 1024;
const SHARED_BYTES: u32 = 32 << 10;
/// Metal aligns each shared array so.
const SHARED_ALIGNMENT: u32 = 16;
/// Other methods replace the first three where reals have no atomics. The last stands in for CUDA's.
const OPTIONAL: [&str; 4] = ["add_particles", "draw_tiles", "merge_windows", "spread_matrices"];

struct Api {
    language: &'static str,
    capabilities: Capabilities,
    /// Those that wgpu leaves to a kernel.
    buffers: u32,
    translate: fn(&Module, &ModuleInfo) -> Result,
}

fn main() -> Result {
    let folder = std::env::args_os().nth(1).ok_or("name the folder of kernels")?;
    let mut kernels = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "wgsl") {
            let module = parse(&path).map_err(|error| format!("{}: {error}", path.display()))?;
            kernels.push((path, module));
        }
    }
    if kernels.is_empty() {
        return Err("the folder has no WGSL".into());
    }
    let apis = [
        Api {
            language: "MSL",
            capabilities: msl::supported_capabilities(),
            buffers: 29,
            translate: to_msl,
        },
        Api {
            language: "HLSL",
            // wgpu offers `f64` only through Vulkan.
            capabilities: hlsl::supported_capabilities() - Capabilities::FLOAT64,
            buffers: 32,
            translate: to_hlsl,
        },
    ];
    for Api { language, capabilities, buffers, translate } in apis {
        let name = |module: &Module| module.entry_points[0].name.clone();
        let mut missing = BTreeSet::from_iter(kernels.iter().map(|(_, module)| name(module)));
        let mut count = 0;
        for (path, module) in &kernels {
            let Ok(info) = Validator::new(ValidationFlags::all(), capabilities).validate(module)
            else {
                continue;
            };
            check_limits(module, buffers)
                .and_then(|()| translate(module, &info))
                .map_err(|error| format!("{} in {language}: {error}", path.display()))?;
            missing.remove(&name(module));
            count += 1;
        }
        missing.retain(|name| !OPTIONAL.contains(&name.as_str()));
        if !missing.is_empty() {
            return Err(format!("{missing:?} have no variant for {language}").into());
        }
        let others = kernels.len() - count;
        println!(
            "{language}: {count} variants are translated; {others} use features that it lacks."
        );
    }
    Ok(())
}

/// A kernel that is valid where every feature exists.
fn parse(path: &Path) -> Result<Module> {
    let module = naga::front::wgsl::parse_str(&std::fs::read_to_string(path)?)?;
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
    Ok(module)
}

fn check_limits(module: &Module, buffers: u32) -> Result {
    let globals = || module.global_variables.iter().map(|(_, global)| global);
    let shared = globals().filter(|global| global.space == AddressSpace::WorkGroup);
    let sizes = shared.map(|global| module.types[global.ty].inner.size(module.to_ctx()));
    let needs = [
        (module.entry_points[0].workgroup_size.iter().product(), THREADS, "threads"),
        (
            sizes.map(|size| size.next_multiple_of(SHARED_ALIGNMENT)).sum(),
            SHARED_BYTES,
            "shared bytes",
        ),
        (globals().filter(|global| global.binding.is_some()).count() as u32, buffers, "buffers"),
    ];
    match needs.into_iter().find(|(need, limit, _)| need > limit) {
        Some((need, limit, what)) => Err(format!("it has {need} {what}, of {limit}").into()),
        None => Ok(()),
    }
}

fn to_msl(module: &Module, info: &ModuleInfo) -> Result {
    let options = msl::Options { lang_version: (3, 0), ..Default::default() };
    let (_, written) = msl::write_string(module, info, &options, &Default::default())?;
    Ok(written.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?)
}

fn to_hlsl(module: &Module, info: &ModuleInfo) -> Result {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_6,
        immediates_target: Some(Default::default()),
        ..Default::default()
    };
    let written = hlsl::Writer::new(String::new(), &options, &Default::default())
        .write(module, info, None)?;
    Ok(written.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?)
}
