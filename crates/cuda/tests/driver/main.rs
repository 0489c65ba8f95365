//! The driver's contract: with ptxas alone, against a mock of NVIDIA's driver, and on a real GPU.

#[cfg(target_os = "linux")]
mod mocked;

use std::process::ExitCode;

use gridwave_cuda::{CompileOnly, Cuda};
use gridwave_gpu::{Binding, Driver, Source};
use gridwave_hal::{ErrorKind, Handle, Queue, Result};
use libtest_mimic::{Arguments, Trial};

/// Pairs functions with their names.
macro_rules! cases {
    ($($case:ident),* $(,)?) => { [$((stringify!($case), $case as fn())),*] };
}
#[cfg(target_os = "linux")]
use cases;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    if mocked::run_if_child() {
        return ExitCode::SUCCESS;
    }
    let no_ptxas = absence("ptxas", CompileOnly::new(90).is_ok());
    let no_gpu = absence("cuda", Cuda::open(0).is_ok());
    let compiled = cases![kernels_compile_within_their_architectures_limits];
    let mut trials: Vec<_> = compiled.map(|(name, case)| trial(name, no_ptxas, case)).into();
    trials.extend(
        cases![a_real_gpu_runs_a_kernel, a_real_gpu_explains_a_bad_kernel]
            .map(|(name, case)| trial(name, no_gpu, case)),
    );
    #[cfg(target_os = "linux")]
    trials.extend(mocked::trials());
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// The reason to ignore the tests that need `backend`, unless `GRIDWAVE_REQUIRE` lists it.
fn absence(backend: &'static str, is_present: bool) -> Option<&'static str> {
    let required = std::env::var("GRIDWAVE_REQUIRE").unwrap_or_default();
    (!is_present && required.split(',').all(|name| name.trim() != backend)).then_some(backend)
}

fn trial(name: &str, missing: Option<&str>, case: impl FnOnce() + Send + 'static) -> Trial {
    let run = || {
        case();
        Ok(())
    };
    let kind = missing.map(|what| format!("needs {what}")).unwrap_or_default();
    Trial::test(name, run).with_kind(kind).with_ignored_flag(missing.is_some())
}

/// Copies its parameters to its second buffer, through the end of its shared memory.
fn copy_kernel(shared_bytes: usize) -> Source {
    let text = format!(
        r".version 8.0
.target sm_50
.address_size 64
.extern .shared .align 16 .b8 shared[];
.visible .entry copy(.param .u64 unused, .param .u64 target, .param .align 16 .b8 value[16]) {{
    .reg .b64 low, high, address;
    ld.param.v2.b64 {{low, high}}, [value];
    st.volatile.shared.v2.b64 [shared+{last}], {{low, high}};
    bar.sync 0;
    ld.volatile.shared.v2.b64 {{low, high}}, [shared+{last}];
    ld.param.u64 address, [target];
    st.v2.b64 [address], {{low, high}};
    ret;
}}",
        last = shared_bytes - 16
    );
    let writable = vec![false, true];
    Source {
        name: "copy",
        text,
        threads: 32,
        cluster: 1,
        shared_bytes,
        writable,
        parameter_bytes: 16,
    }
}

fn compile(driver: &impl Driver, source: &Source) -> Result<Handle> {
    // SAFETY: The sources here declare what they say, and their loops end.
    unsafe { driver.compile(source) }
}

/// Runs a kernel that takes all the shared memory, after a failed allocation, and frees objects
/// that queued work uses. Gives the 20 bytes around those that the kernel wrote.
fn exercise(driver: &impl Driver) -> [u8; 20] {
    let kernel = compile(driver, &copy_kernel(driver.capabilities().shared_bytes)).unwrap();
    let queue = Queue::default();
    let stream = driver.stream(&queue);
    let [unused, memory] = [256, 1 << 17].map(|bytes| driver.allocate(bytes).unwrap());
    assert_eq!(driver.allocate(usize::MAX - 255).unwrap_err().kind, ErrorKind::OutOfMemory);
    stream.upload(&memory, 0, &vec![1; 1 << 17]).unwrap();
    stream.upload(&memory, 48, &[3]).unwrap();
    let bindings =
        [Binding { memory: &unused, bytes: 0..16 }, Binding { memory: &memory, bytes: 32..48 }];
    assert!(stream.upload(&unused, 252, &[0; 8]).is_err());
    // SAFETY: The kernel writes the 16 bytes of its second binding.
    let launch = |bindings| unsafe { stream.launch(&kernel, 3, bindings, &[2; 16]) };
    assert!(launch(&bindings[..1]).is_err());
    launch(&bindings).and(stream.finish()).unwrap();
    drop(kernel);
    drop(unused);
    let mut found = [9; 20];
    stream.download(&memory, 30, &mut found).unwrap();
    found
}

/// What [`exercise`] gives on a driver that runs kernels.
const EXERCISED: [u8; 20] = [1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 1];

fn kernels_compile_within_their_architectures_limits() {
    let [turing, hopper] = [75, 90].map(|architecture| CompileOnly::new(architecture).unwrap());
    assert_eq!([exercise(&turing), exercise(&hopper)], [[0; 20]; 2]);
    assert_eq!(compile(&turing, &copy_kernel(65 << 10)).unwrap_err().kind, ErrorKind::Unsupported);
    let wide = Source { threads: 1025, ..copy_kernel(16) };
    assert_eq!(compile(&hopper, &wide).unwrap_err().kind, ErrorKind::Unsupported);
    assert_explains_a_bad_kernel(&hopper);
}

/// Only the assembler can refuse an instruction.
fn assert_explains_a_bad_kernel(driver: &impl Driver) {
    let text = copy_kernel(16).text.replace("bar.sync", "nonsense");
    let error = compile(driver, &Source { text, ..copy_kernel(16) }).unwrap_err();
    assert!(error.message.contains("nonsense"), "{error}");
}

fn a_real_gpu_explains_a_bad_kernel() {
    assert_explains_a_bad_kernel(&Cuda::open(0).unwrap());
}

fn a_real_gpu_runs_a_kernel() {
    assert_eq!(exercise(&Cuda::open(0).unwrap()), EXERCISED);
}
