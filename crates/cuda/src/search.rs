//! The places where NVRTC may be installed. No program is run to find them.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::library::folders_in;

/// The variable that names NVRTC's file or folder, and ends the search.
pub(crate) const OVERRIDE: &str = "GRIDWAVE_NVRTC";

/// Where the Python that hosts us finds its packages.
static PACKAGE_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Names the folders of Python packages that are searched first for NVIDIA's wheel. An environment
/// that is not activated shows nowhere else.
pub fn set_package_folders(folders: Vec<PathBuf>) {
    *PACKAGE_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner) = folders;
}

/// The paths to try, best first. A bare name is left to the system's loader.
pub(crate) fn candidates() -> Vec<PathBuf> {
    let names = [13, 12].map(|major| match cfg!(windows) {
        true => format!("nvrtc64_{major}0_0.dll"),
        false => format!("libnvrtc.so.{major}"),
    });
    let in_folder = |folder: PathBuf| names.clone().map(|name| folder.join(name));
    if let Some(path) = std::env::var_os(OVERRIDE).filter(|path| !path.is_empty()) {
        let path = std::path::absolute(&path).unwrap_or(path.into());
        return if path.is_dir() { in_folder(path).into() } else { vec![path] };
    }
    let under = |prefixes: Vec<PathBuf>| {
        let folders = prefixes.into_iter().flat_map(|prefix| library_folders(&prefix));
        folders.flat_map(in_folder).filter(|path| path.is_file())
    };
    let chosen = ["CUDA_PATH", "CUDA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX"].map(folders_in).concat();
    let packages = PACKAGE_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let in_packages = packages.iter().flat_map(|root| wheel_folders(root)).flat_map(in_folder);
    let mut paths: Vec<_> = in_packages.filter(|path| path.is_file()).collect();
    paths.extend(under(chosen));
    paths.extend(names.iter().map(PathBuf::from));
    paths.extend(under([toolkits(), pythons()].concat()));
    paths
}

/// The library of built-in headers that NVRTC loads by its bare name.
pub(crate) fn builtins_name((major, minor): (u32, u32)) -> String {
    match cfg!(windows) {
        true => format!("nvrtc-builtins64_{major}{minor}.dll"),
        false => format!("libnvrtc-builtins.so.{major}.{minor}"),
    }
}

/// The folders that may hold NVRTC under the root of a toolkit or of a Python installation.
fn library_folders(prefix: &Path) -> Vec<PathBuf> {
    let own = ["lib64", "lib", "bin/x64", "bin", "Library/bin"].map(|folder| prefix.join(folder));
    let mut packages = vec![prefix.join("Lib/site-packages"), prefix.join("site-packages")];
    for version in children(&prefix.join("lib"), "python3") {
        packages.extend([version.join("site-packages"), version.join("dist-packages")]);
    }
    own.into_iter().chain(packages.iter().flat_map(|root| wheel_folders(root))).collect()
}

/// The folders of NVIDIA's wheels in a folder of Python `packages`.
fn wheel_folders(packages: &Path) -> [PathBuf; 4] {
    let folders = ["cu13/lib", "cu13/bin/x86_64", "cuda_nvrtc/lib", "cuda_nvrtc/bin"];
    folders.map(|folder| packages.join("nvidia").join(folder))
}

fn toolkits() -> Vec<PathBuf> {
    let mut roots = vec![PathBuf::from("/usr/local/cuda"), PathBuf::from("/opt/cuda")];
    roots.extend(children(Path::new("/usr/local"), "cuda-"));
    for programs in folders_in("ProgramFiles") {
        roots.extend(children(&programs.join("NVIDIA GPU Computing Toolkit/CUDA"), "v"));
    }
    roots
}

/// The roots of the Python that is running us, of those on `PATH`, and of the user's own packages.
fn pythons() -> Vec<PathBuf> {
    let running = std::env::current_exe().ok().and_then(|path| Some(path.parent()?.to_owned()));
    let has_python = |folder: &PathBuf| {
        ["python3", "python", "python.exe"].iter().any(|name| folder.join(name).is_file())
    };
    let mut roots = Vec::new();
    for folder in running.into_iter().chain(folders_in("PATH")).filter(has_python) {
        let Some(parent) = folder.parent().filter(|_| folder.is_absolute()) else { continue };
        if folder.ends_with("shims") {
            // pyenv keeps its interpreters beside its shims.
            roots.extend(children(&parent.join("versions"), ""));
        }
        // On Windows the interpreter is in the root itself.
        roots.extend([parent.to_owned(), folder]);
    }
    roots.push(PathBuf::from("/usr/local"));
    roots.extend(dirs::home_dir().map(|home| home.join(".local")));
    for data in folders_in("APPDATA") {
        roots.extend(children(&data.join("Python"), "Python3"));
    }
    roots
}

/// The entries of `folder` whose names begin with `start`, last name first.
fn children(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let matching = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
    let mut paths: Vec<_> = matching.map(|entry| entry.path()).collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_wheels_are_sought_in_an_environment() {
        let environment = tempfile::tempdir().unwrap();
        let packages = environment.path().join("lib/python3.12/site-packages");
        std::fs::create_dir_all(&packages).unwrap();
        let folders = library_folders(environment.path());
        for wheel in ["nvidia/cuda_nvrtc/lib", "nvidia/cu13/lib"] {
            assert!(folders.contains(&packages.join(wheel)), "{wheel} is not in {folders:?}");
        }
    }
}
