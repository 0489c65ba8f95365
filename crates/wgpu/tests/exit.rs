//! Processes that end while a device is open, each as a child with a deadline.

mod parameters;

use std::process::{Command, ExitCode, Stdio};
use std::sync::{Arc, Barrier, OnceLock};
use std::time::{Duration, Instant};
use std::{env, thread};

use gridwave_gpu::{Binding, Driver, Source, Stream};
use gridwave_hal::Handle;
use gridwave_wgpu::{Profile, Wgpu};
use libtest_mimic::{Arguments, Trial};

/// Names the case that a child runs.
const CHILD: &str = "EXIT_CASE";
/// The children of each case, unless `GRIDWAVE_EXITS` gives another number.
const EXITS: usize = 2;
/// No exit takes this long, even on a loaded machine.
const DEADLINE: Duration = Duration::from_secs(60);
const THREADS: usize = 8;

macro_rules! cases {
    ($($(#[$only:meta])? $case:ident),* $(,)?) => { &[$($(#[$only])? (stringify!($case), $case)),*] };
}

const CASES: &[(&str, fn())] = cases![
    main_returns_with_work_queued,
    threads_that_used_the_device_are_ending,
    threads_keep_ending,
    threads_are_in_calls,
    threads_are_opening_and_closing_devices,
    another_thread_exits,
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    a_forked_child_runs_the_handlers_of_its_host,
];

fn main() -> ExitCode {
    if let Ok(name) = env::var(CHILD) {
        CASES.iter().find(|(case, _)| *case == name).unwrap().1();
        return ExitCode::SUCCESS;
    }
    let required = env::var("GRIDWAVE_REQUIRE").unwrap_or_default();
    let is_required = required.split(',').any(|name| name.trim().starts_with("wgpu"));
    let is_absent = Wgpu::list().unwrap().is_empty() && !is_required;
    let exits = env::var("GRIDWAVE_EXITS").map_or(EXITS, |exits| exits.parse().unwrap());
    let trials = CASES.iter().map(|&(name, _)| {
        let run = move || (0..exits).try_for_each(|_| ends_well(name)).map_err(Into::into);
        let kind = if is_absent { "no adapter" } else { "" };
        Trial::test(name, run).with_kind(kind).with_ignored_flag(is_absent)
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn ends_well(case: &str) -> Result<(), String> {
    let mut command = Command::new(env::current_exe().unwrap());
    let mut child = command.env(CHILD, case).stderr(Stdio::piped()).spawn().unwrap();
    let start = Instant::now();
    while child.try_wait().unwrap().is_none() {
        if start.elapsed() > DEADLINE {
            child.kill().unwrap();
            child.wait().unwrap();
            return Err("the process hung".into());
        }
        thread::sleep(Duration::from_millis(10));
    }
    let output = child.wait_with_output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    let is_clean = output.status.success() && !errors.contains("panicked");
    if is_clean { Ok(()) } else { Err(format!("{}: {errors}", output.status)) }
}

/// A device, with a kernel that counts in a buffer.
struct Counter {
    gpu: Wgpu,
    kernel: Handle,
}

impl Counter {
    fn open() -> Self {
        let gpu = Wgpu::open(0, Profile::Full).unwrap();
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> a: array<u32>;
            {} p: vec4<u32>;
            @compute @workgroup_size(1) fn count() {{ a[0] += p.x; }}",
            parameters::space(&gpu, 1)
        );
        let writable = vec![true];
        let source = Source {
            name: "count",
            text,
            threads: 1,
            cluster: 1,
            shared_bytes: 0,
            writable,
            parameter_bytes: 16,
        };
        // SAFETY: The source declares what it says, and has no loop.
        Self { kernel: unsafe { gpu.compile(&source) }.unwrap(), gpu }
    }

    /// The one that is never dropped.
    fn shared() -> &'static Self {
        static SHARED: OnceLock<Counter> = OnceLock::new();
        SHARED.get_or_init(Self::open)
    }

    fn queue(&self, launches: u8) -> Handle {
        let memory = self.gpu.allocate(256).unwrap();
        self.gpu.upload(&memory, 0, &[0; 4]).unwrap();
        for _ in 0..launches {
            let binding = Binding { memory: &memory, bytes: 0..16 };
            let parameters = bytemuck::bytes_of(&[1_u32; 4]);
            // SAFETY: The kernel reaches one word.
            unsafe { self.gpu.launch(&self.kernel, 1, &[binding], parameters) }.unwrap();
        }
        memory
    }

    fn count(&self) {
        let mut word = [0; 4];
        self.gpu.download(&self.queue(3), 0, &mut word).unwrap();
        assert_eq!(u32::from_le_bytes(word), 3);
    }
}

/// Returns once each of some threads has used the shared device. They go on with `then`, which
/// gets their number.
fn start_threads(then: fn(usize)) {
    let barrier = Arc::new(Barrier::new(THREADS + 1));
    for number in 0..THREADS {
        let barrier = Arc::clone(&barrier);
        thread::spawn(move || {
            Counter::shared().count();
            barrier.wait();
            then(number);
        });
    }
    barrier.wait();
}

fn main_returns_with_work_queued() {
    std::mem::forget(Counter::shared().queue(200));
}

fn threads_that_used_the_device_are_ending() {
    // Between them, the processes have a thread end at every stage of the driver's shutdown.
    start_threads(|number| {
        let step = 20 + u64::from(std::process::id() % 20);
        thread::sleep(Duration::from_micros(step << (number * 3 / 2)));
    });
}

fn threads_keep_ending() {
    start_threads(|_| {
        loop {
            thread::spawn(|| Counter::shared().count()).join().unwrap();
        }
    });
    thread::sleep(Duration::from_millis(20));
}

fn threads_are_in_calls() {
    start_threads(|_| {
        loop {
            Counter::shared().count();
        }
    });
    std::process::exit(0);
}

fn threads_are_opening_and_closing_devices() {
    Counter::open().count();
    thread::spawn(|| {
        loop {
            Counter::open().count();
        }
    });
    thread::sleep(Duration::from_millis(u64::from(std::process::id() % 32) * 10));
}

fn another_thread_exits() {
    start_threads(|number| {
        if number == 0 {
            std::process::exit(0);
        }
    });
    loop {
        Counter::shared().count();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_forked_child_runs_the_handlers_of_its_host() {
    use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

    /// Where the handlers write, in the child alone.
    static PIPE: AtomicI32 = AtomicI32::new(-1);

    extern "C" fn sign<const LETTER: u8>() {
        // SAFETY: The byte is there to be read, and a descriptor that is not open is an error.
        unsafe { libc::write(PIPE.load(SeqCst), [LETTER].as_ptr().cast(), 1) };
    }

    #[used]
    #[unsafe(link_section = ".fini_array")]
    static DESTRUCTOR: extern "C" fn() = sign::<b'c'>;

    // SAFETY: The handlers may run at any time.
    unsafe { libc::atexit(sign::<b'b'>) };
    Counter::shared().count();
    // SAFETY: As above.
    unsafe { libc::atexit(sign::<b'a'>) };
    // Threads that a child starts take the places of those that it lacks.
    for threads in [0, THREADS] {
        let (reader, writer) = std::io::pipe().unwrap();
        // SAFETY: The child uses only the C library, which is ready for that.
        let child = unsafe { libc::fork() };
        if child == 0 {
            PIPE.store(std::os::fd::AsRawFd::as_raw_fd(&writer), SeqCst);
            // SAFETY: This only asks for a signal, so that a child that hangs ends with its parent.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
            for _ in 0..threads {
                let sleeper = thread::Builder::new().stack_size(8 << 20);
                sleeper.spawn(|| thread::sleep(2 * DEADLINE)).unwrap();
            }
            std::process::exit(7);
        }
        drop(writer);
        let mut status = 0;
        // SAFETY: The pointer is valid.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!((status, std::io::read_to_string(reader).unwrap()), (7 << 8, "abc".into()));
        Counter::shared().count();
    }
}
