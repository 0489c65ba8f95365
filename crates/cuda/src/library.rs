//! Guards the loading of shared libraries.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use libloading::Library;

/// Loads a library for the life of the process, as its functions may be called from any drop.
pub(crate) fn load(name: &str) -> Result<&'static Library, String> {
    check_whole(name)?;
    // SAFETY: This runs the library's initialisers. It is NVIDIA's.
    let library = unsafe { Library::new(name) }.map_err(|error| describe(&error))?;
    Ok(Box::leak(Box::new(library)))
}

/// The function `name`, or a message that names it.
///
/// # Safety
///
/// `F` must be the function's pointer type.
pub(crate) unsafe fn function<F: Copy>(library: &'static Library, name: &str) -> Result<F, String> {
    // SAFETY: The caller vouches for the type, and the library is never unloaded.
    let symbol = unsafe { library.get::<F>(name) };
    symbol.map(|symbol| *symbol).map_err(|_| format!("it lacks the function {name}"))
}

/// Refuses a truncated ELF file in the loader's usual folders, on which it would die of a bus error.
fn check_whole(name: &str) -> Result<(), String> {
    match loader_folders().iter().map(|folder| folder.join(name)).find(|path| path.is_file()) {
        Some(path) if is_truncated(&path) == Some(true) => {
            Err(format!("{} is truncated", path.display()))
        }
        _ => Ok(()),
    }
}

fn loader_folders() -> Vec<PathBuf> {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let system = [&multiarch, "/usr/lib64", "/usr/lib"].map(PathBuf::from);
    let chosen = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    std::env::split_paths(&chosen)
        .filter(|folder| !folder.as_os_str().is_empty())
        .chain(system)
        .collect()
}

/// Whether a 64-bit ELF file ends before its section table does. `None` for any other file.
fn is_truncated(path: &Path) -> Option<bool> {
    let mut file = File::open(path).ok()?;
    let mut header = [0; 64];
    file.read_exact(&mut header).ok()?;
    let field = |start: usize, bytes: usize| {
        header[start..][..bytes].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    };
    let (table, entry_bytes, entries) = (field(40, 8), field(58, 2), field(60, 2));
    let is_short = file.metadata().ok()?.len() < table.saturating_add(entry_bytes * entries);
    header.starts_with(b"\x7fELF\x02\x01").then_some(is_short)
}

/// The loader's own words are in the error's source.
fn describe(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}
