//! The driver's contract on the first adapter, with kernels written by hand.

mod parameters;

use std::process::ExitCode;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use gridwave_gpu::{Binding, Driver, Source, Stream};
use gridwave_hal::{ErrorKind, Handle};
use gridwave_wgpu::{Profile, Wgpu};
use libtest_mimic::{Arguments, Trial};

macro_rules! cases {
    ($($case:ident),* $(,)?) => { [$((stringify!($case), $case as fn(Wgpu))),*] };
}

fn main() -> ExitCode {
    let cases = cases![
        transfers_of_any_length_and_offset_round_trip,
        uploads_and_launches_keep_their_order,
        threads_share_the_queue,
        groups_past_one_axis_each_run_once,
        one_buffer_may_be_bound_twice_with_equal_access,
        the_optional_features_work_as_reported,
        faults_of_one_call_leave_the_device_usable,
        a_lost_device_gives_errors,
        handles_outlive_the_driver,
    ];
    let required = std::env::var("GRIDWAVE_REQUIRE").unwrap_or_default();
    let is_required = required.split(',').any(|name| name.trim().starts_with("wgpu"));
    let is_absent = Wgpu::list().unwrap().is_empty() && !is_required;
    let both = [Profile::Full, Profile::Baseline].map(|profile| cases.map(|case| (profile, case)));
    let as_metal = cases![work_that_ends_early_gives_errors].map(|case| (Profile::Baseline, case));
    let trials = both.into_iter().flatten().chain(as_metal).map(|(profile, (name, case))| {
        let run = move || Wgpu::open(0, profile).map(case).map_err(Into::into);
        let kind = if is_absent { "no adapter" } else { "" };
        Trial::test(format!("{profile:?}::{name}"), run)
            .with_kind(kind)
            .with_ignored_flag(is_absent)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

/// A kernel of one thread to a group, which sees its group's number as `i` and its parameters as
/// `p`, of which `p.x` is the number of groups.
fn source(gpu: &Wgpu, declarations: &str, writable: &[bool], body: &str) -> Source {
    let text = format!(
        "{declarations}
        {} p: vec4<u32>;
        @compute @workgroup_size(1)
        fn test(@builtin(workgroup_id) id: vec3<u32>, @builtin(num_workgroups) n: vec3<u32>) {{
            let i = id.x + id.y * n.x;
            if i >= p.x {{ return; }}
            {body}
        }}",
        parameters::space(gpu, writable.len())
    );
    let writable = writable.to_vec();
    Source {
        name: "test",
        text,
        threads: 1,
        cluster: 1,
        shared_bytes: 0,
        writable,
        parameter_bytes: 16,
    }
}

fn compile(gpu: &Wgpu, source: &Source) -> gridwave_hal::Result<Handle> {
    // SAFETY: The sources here declare what they say, and have no loops.
    unsafe { gpu.compile(source) }
}

fn storage(binding: usize, name: &str, access: &str, element: &str) -> String {
    format!("@group(0) @binding({binding}) var<storage, {access}> {name}: array<{element}>;\n")
}

/// An array of words, and a kernel that takes each `a` to `3 a + p.y`.
struct Words {
    memory: Handle,
    kernel: Handle,
    count: usize,
}

impl Words {
    fn zeros(gpu: &Wgpu, count: usize) -> Self {
        let declaration = storage(0, "a", "read_write", "u32");
        let kernel = compile(gpu, &source(gpu, &declaration, &[true], "a[i] = 3u * a[i] + p.y;"));
        Self { memory: upload(gpu, &vec![0_u32; count]), kernel: kernel.unwrap(), count }
    }

    fn step(&self, gpu: &Wgpu, term: u32) -> gridwave_hal::Result<()> {
        let bytes = 0..(4 * self.count).next_multiple_of(16);
        let parameters = [self.count as u32, term, 0, 0];
        let binding = Binding { memory: &self.memory, bytes };
        // SAFETY: Each group has a word of its own.
        unsafe { gpu.launch(&self.kernel, self.count, &[binding], cast_slice(&parameters)) }
    }
}

fn upload<T: Pod>(gpu: &Wgpu, values: &[T]) -> Handle {
    let memory = gpu.allocate(size_of_val(values).next_multiple_of(256)).unwrap();
    gpu.upload(&memory, 0, cast_slice(values)).unwrap();
    memory
}

fn download<T: Pod>(gpu: &Wgpu, memory: &Handle, count: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); count];
    gpu.download(memory, 0, cast_slice_mut(&mut values)).unwrap();
    values
}

/// Runs `groups` groups with the start of `memory` at every binding.
fn run(gpu: &Wgpu, source: &Source, groups: u32, memory: &Handle) -> gridwave_hal::Result<()> {
    let bindings = vec![Binding { memory, bytes: 0..256 }; source.writable.len()];
    let (kernel, parameters) = (compile(gpu, source)?, [groups, 0, 0, 0]);
    // SAFETY: No kernel here reaches past 256 bytes.
    unsafe { gpu.launch(&kernel, groups as usize, &bindings, cast_slice(&parameters)) }
}

fn transfers_of_any_length_and_offset_round_trip(gpu: Wgpu) {
    let bytes: Vec<u8> = (0..(70 << 20) + 3).map(|i| (i % 251) as u8).collect();
    let memory = upload(&gpu, &bytes);
    for range in [0..bytes.len(), 1..2, 7..(17 << 20) + 1, 5..5, bytes.len() - 1..bytes.len()] {
        let mut found = vec![0; range.len()];
        gpu.download(&memory, range.start, &mut found).unwrap();
        assert!(found == bytes[range.clone()], "{range:?}");
    }
}

fn uploads_and_launches_keep_their_order(gpu: Wgpu) {
    let words = Words::zeros(&gpu, 2);
    let mut expected = [0_u32; 2];
    for term in 0..1000 {
        words.step(&gpu, term).unwrap();
        expected = expected.map(|word| word.wrapping_mul(3).wrapping_add(term));
        if term % 330 == 0 {
            gpu.upload(&words.memory, 4, &term.to_le_bytes()).unwrap();
            expected[1] = term;
        }
    }
    assert_eq!(download::<u32>(&gpu, &words.memory, 2), expected);
}

fn threads_share_the_queue(gpu: Wgpu) {
    let work = |term: u32| {
        let words = Words::zeros(&gpu, 5);
        (0..4).try_for_each(|_| words.step(&gpu, term)).unwrap();
        assert_eq!(download::<u32>(&gpu, &words.memory, 5), [40 * term; 5]);
    };
    std::thread::scope(|scope| (0..16).for_each(|term| drop(scope.spawn(move || work(term)))));
}

fn groups_past_one_axis_each_run_once(gpu: Wgpu) {
    let words = Words::zeros(&gpu, 140_001);
    words.step(&gpu, 1).unwrap();
    assert!(download::<u32>(&gpu, &words.memory, words.count).iter().all(|&word| word == 1));
}

fn one_buffer_may_be_bound_twice_with_equal_access(gpu: Wgpu) {
    let memory = upload(&gpu, &[5_u32, 0]);
    let copy = |access, writable| {
        let declarations = storage(0, "a", "read_write", "u32") + &storage(1, "b", access, "u32");
        run(&gpu, &source(&gpu, &declarations, &[true, writable], "a[1] = b[0];"), 1, &memory)
    };
    assert!(copy("read", false).unwrap_err().message.contains("both writable and read-only"));
    copy("read_write", true).unwrap();
    assert_eq!(download::<u32>(&gpu, &memory, 2), [5, 5]);
}

fn the_optional_features_work_as_reported(gpu: Wgpu) {
    let has = gpu.capabilities();
    let features = [
        (has.f64, "f64", "a[i] = 0.1lf;", 0.1_f64.to_bits()),
        (has.i64, "i64", "a[i] = -5000000000li;", -5_000_000_000_i64 as u64),
        (has.f32_atomics, "atomic<f32>", "atomicAdd(&a[0], 0.5f);", 4_f32.to_bits().into()),
        (has.i64_atomics, "atomic<u64>", "atomicAdd(&a[0], 1lu << 40u);", 8 << 40),
    ];
    for (is_offered, element, body, expected) in features {
        let enable = if body.contains("lf") { "enable wgpu_f64;\n" } else { "" };
        let declarations = enable.to_owned() + &storage(0, "a", "read_write", element);
        let memory = upload(&gpu, &[0_u64]);
        let result = run(&gpu, &source(&gpu, &declarations, &[true], body), 8, &memory);
        assert_eq!(result.is_ok(), is_offered, "{body}: {result:?}");
        assert_eq!(download::<u64>(&gpu, &memory, 1), [if is_offered { expected } else { 0 }]);
    }
}

fn faults_of_one_call_leave_the_device_usable(gpu: Wgpu) {
    let words = Words::zeros(&gpu, 1);
    words.step(&gpu, 7).unwrap();
    let misspelt = compile(&gpu, &source(&gpu, "", &[], "let x = nonsense;")).unwrap_err();
    assert!(misspelt.message.contains("nonsense"), "{misspelt}");
    let greedy = Source { shared_bytes: 1 << 20, ..source(&gpu, "", &[], "") };
    assert_eq!(compile(&gpu, &greedy).unwrap_err().kind, ErrorKind::Unsupported);
    assert_eq!(gpu.allocate(1 << 50).unwrap_err().kind, ErrorKind::OutOfMemory);
    let past_the_end = Binding { memory: &words.memory, bytes: 0..512 };
    // SAFETY: With these parameters the kernel does nothing.
    assert!(unsafe { gpu.launch(&words.kernel, 1, &[past_the_end], &[0; 16]) }.is_err());
    assert!(Wgpu::open(99, Profile::Full).is_err_and(|error| error.message.contains("wgpu:99")));
    assert_eq!(download::<u32>(&gpu, &words.memory, 1), [7]);
}

fn a_lost_device_gives_errors(gpu: Wgpu) {
    let words = Words::zeros(&gpu, 1);
    (0..10).try_for_each(|term| words.step(&gpu, term)).unwrap();
    gpu.lose();
    let results = [
        gpu.download(&words.memory, 0, &mut [0; 4]),
        gpu.download(&words.memory, 0, &mut [0; 4]),
        gpu.upload(&words.memory, 0, &[0; 4]),
        words.step(&gpu, 1),
        gpu.allocate(256).map(drop),
        compile(&gpu, &source(&gpu, "", &[], "")).map(drop),
        gpu.synchronize(),
    ];
    for error in results.map(Result::unwrap_err) {
        assert!(error.kind == ErrorKind::Device && error.message.contains("again"), "{error}");
    }
}

fn work_that_ends_early_gives_errors(gpu: Wgpu) {
    let words = Words::zeros(&gpu, 1);
    words.step(&gpu, 1).and_then(|()| gpu.synchronize()).unwrap();
    gpu.interrupt().unwrap();
    let results = [gpu.download(&words.memory, 0, &mut [0; 4]), words.step(&gpu, 1)];
    for error in results.map(Result::unwrap_err) {
        assert!(error.kind == ErrorKind::Device && error.message.contains("early"), "{error}");
    }
}

fn handles_outlive_the_driver(gpu: Wgpu) {
    let words = Words::zeros(&gpu, 100_000);
    (0..5).try_for_each(|term| words.step(&gpu, term)).unwrap();
    drop(gpu);
    assert!(std::thread::spawn(move || drop(words)).join().is_ok());
}
