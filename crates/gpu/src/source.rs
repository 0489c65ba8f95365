//! A kernel as text, for a driver to compile.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use gridwave_hal::{Error, Result};

use crate::Capabilities;

/// A kernel's text, and what a driver must know to run it.
///
/// The entry point is called `name`, and workgroups are one-dimensional.
///
/// - **PTX:** the entry takes one pointer for each binding, then one array of bytes that
///   holds the parameter block. Its shared memory is dynamic.
/// - **WGSL:** binding `i` is the storage buffer `@group(0) @binding(i)`, and the parameter block is
///   immediate data if it fits, or else the uniform buffer that follows them. The kernel takes
///   `workgroup_id.x + workgroup_id.y * num_workgroups.x` as its group's number in the launch, and returns at once
///   if that is past the last. Shared memory need not be zeroed.
#[derive(Clone, Debug)]
pub struct Source {
    /// The entry point.
    pub name: &'static str,
    /// The whole module.
    pub text: String,
    /// Threads in a workgroup.
    pub threads: usize,
    /// Workgroups in a cluster.
    pub cluster: usize,
    /// Shared memory for a workgroup, in bytes.
    pub shared_bytes: usize,
    /// For each binding, whether it is declared writable. Some may go unused.
    pub writable: Vec<bool>,
    /// The size of the parameter block: a positive multiple of 16, at most [`MAX_PARAMETER_BYTES`].
    pub parameter_bytes: usize,
}

impl Source {
    /// Refuses a kernel that asks for more than the device has.
    pub fn check_limits(&self, device: &Capabilities) -> Result<()> {
        let needs = [
            (self.threads, device.max_threads, "threads in a workgroup"),
            (self.cluster, device.max_cluster, "workgroups in a cluster"),
            (self.shared_bytes, device.shared_bytes, "bytes of shared memory"),
            (self.writable.len(), device.max_bindings, "buffers"),
            (self.parameter_bytes, MAX_PARAMETER_BYTES, "bytes of parameters"),
        ];
        match needs.into_iter().find(|(need, limit, _)| need > limit) {
            None => Ok(()),
            Some((need, limit, what)) => Err(Error::unsupported(format!(
                "the kernel {} needs {need} {what}, but {} allows {limit}",
                self.name, device.product
            ))),
        }
    }

    /// Refuses a launch of no workgroups, or of more than any kernel may have.
    pub fn check_groups(groups: usize) -> Result<u32> {
        match i32::try_from(groups) {
            Ok(groups @ 1..) => Ok(groups.cast_unsigned()),
            _ => Err(Error::unsupported(format!("cannot launch {groups} workgroups at once"))),
        }
    }

    /// Writes the text into the folder that `GRIDWAVE_DUMP_KERNELS` names, and gives the file's
    /// path. This is an aid to debugging, so a failure only gives `None`.
    pub fn dump(&self, extension: &str) -> Option<PathBuf> {
        let folder = std::env::var_os("GRIDWAVE_DUMP_KERNELS").filter(|name| !name.is_empty())?;
        let mut hasher = DefaultHasher::new();
        self.text.hash(&mut hasher);
        let name = format!("{}-{:016x}.{extension}", self.name, hasher.finish());
        let path = PathBuf::from(&folder).join(name);
        std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, &self.text)).ok()?;
        Some(path)
    }
}

/// The largest parameter block. With the pointers it fits the 4 KiB that CUDA passes to a kernel.
pub const MAX_PARAMETER_BYTES: usize = 3584;
