//! Cases that run against `mock.rs`, each in a child process whose loader finds it first.

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use gridwave_cuda::Cuda;
use gridwave_gpu::Driver;
use gridwave_hal::{ErrorKind, ForeignStream, Queue};
use libtest_mimic::Trial;

use crate::{EXERCISED, cases, compile, copy_kernel, exercise, trial};

/// Names the case that a child runs.
const CHILD: &str = "MOCK_CASE";

/// Each fault that keeps a device from opening, and words from the error that it must give.
const FAULTS: [(&str, &str); 6] = [
    ("old", "it is for CUDA 11); install"),
    ("incomplete", "lacks the function cuLaunchKernel); install"),
    ("truncated", "libcuda.so.1 is truncated); install"),
    ("no device", "no CUDA device is visible; check"),
    ("unknown status", "(error 123456: unknown); check"),
    ("full", "out of memory); drop"),
];

const CASES: [(&str, fn()); 7] = cases![
    each_device_works_in_its_own_context_and_restores_the_callers,
    handles_outlive_the_driver_on_any_thread,
    a_full_device_stays_usable,
    a_queue_is_drained_once_its_work_is_done,
    a_kernel_is_loaded_from_disk_unless_its_entry_is_corrupt,
    processes_share_the_disk_cache,
    many_kernels_are_compiled,
];

/// The bytes of the mock library, and of one that lacks a function.
static LIBRARIES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let [source, library] = ["mock.rs", "mock.so"].map(|name| folder.path().join(name));
    fs::write(&source, include_str!("mock.rs")).unwrap();
    ["complete", "incomplete"].map(|variant| {
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2021", "--crate-type=cdylib", "-Cstrip=symbols", "--cfg", variant]);
        assert!(rustc.arg(&source).arg("-o").arg(&library).status().unwrap().success());
        fs::read(&library).unwrap()
    })
});

pub fn trials() -> Vec<Trial> {
    let has_rustc = Command::new("rustc").arg("--version").output().is_ok();
    let missing = (!has_rustc).then_some("rustc");
    let faults =
        FAULTS.map(|(fault, _)| (format!("opening_explains::{}", fault.replace(' ', "_")), fault));
    let cases = CASES.map(|(name, _)| (name.to_owned(), name));
    let all = faults.into_iter().chain(cases);
    all.map(|(title, case)| trial(&format!("mock::{title}"), missing, || spawn(case))).collect()
}

fn spawn(case: &str) {
    let folder = tempfile::tempdir().unwrap();
    let [complete, incomplete] = &*LIBRARIES;
    let truncated = &complete[..complete.len() / 2];
    let driver = match case {
        "incomplete" => incomplete,
        "truncated" => truncated,
        _ => complete,
    };
    fs::write(folder.path().join("libcuda.so.1"), driver).unwrap();
    let inherited = env::var("LD_LIBRARY_PATH").unwrap_or_default();
    let child = Command::new(env::current_exe().unwrap())
        .envs([(CHILD, case), ("MOCK_FAULT", case)])
        .env("LD_LIBRARY_PATH", format!("{}:{inherited}", folder.path().display()))
        .env("GRIDWAVE_CACHE_DIR", folder.path())
        .env_remove("GRIDWAVE_DUMP_KERNELS")
        .output()
        .unwrap();
    assert!(child.status.success(), "{}: {}", child.status, String::from_utf8_lossy(&child.stderr));
}

/// Runs this process's case, if it is a child.
pub fn run_if_child() -> bool {
    let Ok(name) = env::var(CHILD) else { return false };
    if let Some((_, words)) = FAULTS.iter().find(|(fault, _)| *fault == name) {
        let error = Cuda::open(0).err().unwrap();
        assert!(error.message.contains(words), "{error}");
        let kind = if name == "full" { ErrorKind::OutOfMemory } else { ErrorKind::Unavailable };
        assert_eq!(error.kind, kind);
    } else {
        CASES.iter().find(|(case, _)| *case == name).unwrap().1();
        assert_eq!(ask_mock("mockHeld"), 0, "objects were leaked");
    }
    true
}

/// Calls a function of the mock whose one argument is a pointer, and gives what it points to.
fn ask_mock(function: &str) -> usize {
    let mut value = 0;
    tell_mock(function, std::ptr::from_mut(&mut value).expose_provenance());
    value
}

/// Calls a function of the mock whose one argument is a pointer or a handle.
fn tell_mock(function: &str, argument: usize) {
    // SAFETY: The mock is loaded already, and each function that is named here has this type.
    unsafe {
        let mock = libloading::Library::new("libcuda.so.1").unwrap();
        mock.get::<unsafe extern "C" fn(usize) -> u32>(function).unwrap()(argument);
    }
}

fn each_device_works_in_its_own_context_and_restores_the_callers() {
    assert_eq!(Cuda::list().unwrap(), ["Mock 0", "Mock 1"]);
    assert!(Cuda::open(2).is_err_and(|error| error.message.contains("no cuda:2")));
    let foreign = 77;
    tell_mock("cuCtxPushCurrent_v2", foreign);
    let devices = [1, 0].map(|index| Cuda::open(index).unwrap());
    assert_eq!(devices.each_ref().map(exercise), [EXERCISED; 2]);
    for streams in devices.iter().map(|device| device.streams().unwrap()) {
        let other = Queue { stream: Some(streams.open(None).unwrap()), allocator: None };
        // SAFETY: The device's own stream is live.
        let own = unsafe { ForeignStream::new(streams.raw(&Queue::default()), Arc::new(())) };
        streams.follow(&other, &own).and(streams.lead(&other, &own)).unwrap();
        assert!(streams.are_drained().unwrap());
    }
    drop(devices);
    assert_eq!(ask_mock("cuCtxPopCurrent_v2"), foreign);
}

fn handles_outlive_the_driver_on_any_thread() {
    let cuda = Cuda::open(1).unwrap();
    let handles = [cuda.allocate(256).unwrap(), compile(&cuda, &copy_kernel(16)).unwrap()];
    cuda.stream(&Queue::default()).upload(&handles[0], 0, &[0; 4]).unwrap();
    drop(cuda);
    assert_eq!(ask_mock("mockHeld"), 3);
    std::thread::spawn(|| drop(handles)).join().unwrap();
}

fn a_full_device_stays_usable() {
    let cuda = Cuda::open(0).unwrap();
    let _half = cuda.allocate(1 << 19).unwrap();
    let error = cuda.allocate(1 << 20).unwrap_err();
    assert!(error.kind == ErrorKind::OutOfMemory && error.message.contains("1048576"), "{error}");
    assert_eq!(exercise(&cuda), EXERCISED);
}

fn a_queue_is_drained_once_its_work_is_done() {
    let cuda = Cuda::open(0).unwrap();
    let memory = cuda.allocate(256).unwrap();
    cuda.stream(&Queue::default()).upload(&memory, 0, &[0; 4]).unwrap();
    assert!(!cuda.is_drained());
    cuda.stream(&Queue::default()).synchronize().unwrap();
    assert!(cuda.is_drained());
}

fn a_kernel_is_loaded_from_disk_unless_its_entry_is_corrupt() {
    let folder = Path::new(&env::var_os("GRIDWAVE_CACHE_DIR").unwrap()).join("kernels");
    // Storing replaces the entry's file, and so changes its number.
    let store = || -> (PathBuf, u64) {
        compile(&Cuda::open(0).unwrap(), &copy_kernel(16)).unwrap();
        let entry = folder.read_dir().unwrap().next().unwrap().unwrap();
        (entry.path(), entry.metadata().unwrap().ino())
    };
    let stored = store();
    assert_eq!(store(), stored);
    fs::write(&stored.0, [0; 100]).unwrap();
    assert_ne!(store(), stored);
}

const MANY_KERNELS: usize = 8;

/// The mock checks each kernel that it is given.
fn many_kernels_are_compiled() {
    let cuda = Cuda::open(0).unwrap();
    for size in 1..=MANY_KERNELS {
        compile(&cuda, &copy_kernel(16 * size)).unwrap();
    }
}

fn processes_share_the_disk_cache() {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(CHILD, "many_kernels_are_compiled");
    for mut child in [(); 4].map(|()| command.spawn().unwrap()) {
        assert!(child.wait().unwrap().success());
    }
    let folder = Path::new(&env::var_os("GRIDWAVE_CACHE_DIR").unwrap()).join("kernels");
    let files = || BTreeSet::from_iter(folder.read_dir().unwrap().map(|file| file.unwrap().ino()));
    let stored = files();
    many_kernels_are_compiled();
    assert_eq!((stored.len(), &stored), (MANY_KERNELS, &files()), "an entry was not whole");
}
