"""Imports, threads, signals, forks and exits. Most need an interpreter of their own."""

import os
import subprocess
import sys
import sysconfig

import pytest

import gridwave as gw
from support import run_python

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs fork, signals or /proc")
#: Hours of work in a few megabytes.
ENDLESS = """
    def endless(device):
        points = gw.asarray(np.random.default_rng(0).uniform(-1e4, 1e4, (3, 90_000)), device=device)
        values = np.broadcast_to(np.ones(90_000, complex), (20, 90_000))
        gw.nufft.type3(points, gw.asarray(values, device=device), points).numpy()
"""
#: For scripts that watch their own memory and threads.
WATCHING = """
    import contextlib, mmap, pathlib, time

    def thread_names():
        for task in pathlib.Path("/proc/self/task").iterdir():
            with contextlib.suppress(OSError):
                yield (task / "comm").read_text().strip()

    def resident():
        return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE >> 20

    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, (resident(), gw.Device("cpu").memory_usage())
            time.sleep(0.05)
"""


@on_linux
def test_neither_the_import_nor_cpu_work_loads_a_gpu_library_or_another_package(tmp_path):
    code = """
        import re, sys
        gw.fft.filter(np.ones((8, 8)), lambda spectrum, at: spectrum * 2)
        gw.compat.finufft.nufft1d1([0.5], [1], 8)
        gw.scatter.deposit([0.5], [1], 8)
        gw.imaging.correct_motion(np.ones((2, 16, 16)))
        (gw.ones(3) + 1).sum().numpy()
        print(re.findall("libcuda|vulkan|libEGL|libGL", open("/proc/self/maps").read()))
        print({"torch", "cupy", "jax", "scipy", "swiftsimio", "dask"} & set(sys.modules))
    """
    assert run_python(tmp_path, code) == "[]\nset()"


def test_devices_are_listed_named_and_compared():
    cpu = gw.Device("cpu")
    assert [gw.Device(name).name for name in gw.devices()] == gw.devices()
    assert {cpu: 1}["cpu"] == {"cpu": 1}[gw.zeros(1).device]
    assert cpu != "cuda:0"
    assert cpu.supports_float64
    with pytest.raises(gw.UnavailableError, match="cuda"):
        gw.Device("cuda:99")


def test_a_device_that_is_released_opens_anew_and_the_process_ends(tmp_path, gpu):
    code = f"""
        import threading
        for _ in range(2):
            x = gw.ones(4, "float32", device="{gpu.kind}")
            thread = threading.Thread(target=lambda: print(x.sum().item()))
            thread.start()
            thread.join()
            x.device.release()
    """
    assert run_python(tmp_path, code) == "4.0\n4.0"


@on_linux
def test_other_threads_run_and_ctrl_c_stops_a_long_job(tmp_path):
    code = """
    import os, signal, threading
    # A process that was started in the background ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread can send the signal only if the job lets go of the GIL.
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        endless("cpu")
    except KeyboardInterrupt:
        print("stopped", gw.fft.fft([1, 1])[0].real)
    """
    assert run_python(tmp_path, ENDLESS + code) == "stopped 2.0"


@on_linux
def test_ctrl_c_stops_the_wait_for_a_gpu(tmp_path, cuda):
    code = """
        import cupy, signal
        x = gw.zeros((1 << 13, 1 << 14), "complex64", device="cuda")
        for _ in range(900):
            gw.fft.fft(x, out=x)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        try:
            x.device.synchronize()
        except KeyboardInterrupt:
            print("finished" if cupy.cuda.ExternalStream(x.device._stream).done else "stopped")
        print(x[0, 0].item())
    """
    assert run_python(tmp_path, code) == "stopped\n0j"


@on_linux
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_cpu_work_runs_in_worker_processes(tmp_path, method):
    code = f"""
        import multiprocessing, threading

        plan = gw.nufft.Plan(np.zeros((2, 50_000)), (256, 256))

        def work(scale):
            spectrum = gw.fft.fftn(gw.ones((512, 512)) * scale)
            return spectrum[0, 0].real + plan.type1(np.ones(50_000))[0, 0].real

        def keep_working():
            while not is_done.is_set():
                work(1)

        if __name__ == "__main__":
            # The forks meet a parent whose threads and locks are in use.
            is_done = threading.Event()
            threading.Thread(target=keep_working).start()
            work(1)
            with multiprocessing.get_context("{method}").Pool(2, maxtasksperchild=2) as pool:
                results = pool.map(work, range(8), 1)
            is_done.set()
            print(np.allclose([x.item() for x in results], np.arange(8) * 512**2 + 50_000))
    """
    assert run_python(tmp_path, code) == "True"


@on_linux
def test_a_gpu_inherited_across_a_fork_is_a_clear_error(tmp_path, gpu):
    code = f"""
        import os, sys
        x = gw.ones(8, "complex64", device="{gpu.kind}")
        plan = gw.fft.Plan("fftn", x)
        plan.run(x).numpy()
        if os.fork() == 0:
            calls = [x.numpy, x.device.synchronize, lambda: plan.run(x), lambda: x + 1]
            for call in [*calls, lambda: gw.ones(8, device="{gpu.kind}")]:
                try:
                    call()
                except gw.DeviceError as error:
                    print("fork" in str(error) and "spawn" in str(error), end=" ")
            print(gw.fft.fft([1, 1])[0].real, gw.devices(), end=" ")
            del x, plan, calls
            sys.exit()
        print(os.wait()[1], plan.run(x).numpy()[0].real)
    """
    printed = run_python(tmp_path, code)
    assert printed.startswith("True True True True True 2.0 ['cpu'")
    assert printed.endswith(" 0 8.0")


@on_linux
def test_a_limit_of_one_thread_keeps_the_work_on_the_caller(tmp_path):
    code = """
        import time
        x = np.ones((2048, 2048), complex)
        with gw.limit_threads(1):
            own, whole = time.thread_time(), time.process_time()
            gw.fft.fftn(x)
            gw.nufft.type2(np.zeros((2, 100_000)), x)
            print((time.thread_time() - own) / (time.process_time() - whole) > 0.95)
    """
    assert run_python(tmp_path, code, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"}) == "True"
    with pytest.raises(ValueError, match="threads is 0"), gw.limit_threads(0):
        pass


@on_linux
@pytest.mark.parametrize(
    ("variables", "threads"),
    [
        ({"OMP_NUM_THREADS": "1"}, 1),
        ({"OMP_NUM_THREADS": "2,8"}, 2),
        ({"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "3"}, 3),
    ],
)
def test_the_environment_bounds_the_threads(tmp_path, variables, threads):
    code = """
    gw.fft.fftn(np.ones((1024, 1024), complex))
    gw.imaging.correct_motion(np.ones((8, 128, 128), "float32"))
    print(1 + sum(name.removeprefix("gridwave-").isdigit() for name in thread_names()))
    """
    env = {name: value for name, value in os.environ.items() if name != "RAYON_NUM_THREADS"}
    if "RAYON_NUM_THREADS" not in variables:
        threads = min(threads, len(os.sched_getaffinity(0)))
    assert run_python(tmp_path, WATCHING + code, env=env | variables) == str(threads)


@on_linux
def test_an_idle_process_gives_back_its_memory_and_ends_the_thread_that_does(tmp_path):
    code = """
    from concurrent.futures import ThreadPoolExecutor

    def work(rows):
        # These blocks are small enough for malloc to keep, in an arena for each thread.
        return [gw.ones((rows, 1024), "float32") for _ in range(4)][0].sum().item()

    before = resident()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8000, 1000, -250)))
    for length in (1_000_003, 1_200_007, 1_500_007):
        gw.fft.fft(gw.ones(length, "complex128"))
    # Small calls go on meanwhile, and do not keep the rest alive.
    wait_until(lambda: work(1) and resident() < before + 48)
    wait_until(lambda: "gridwave-idle" not in thread_names())
    print(gw.Device("cpu").memory_usage()["pooled"])
    """
    assert run_python(tmp_path, WATCHING + code) == "0"


@on_linux
def test_a_forked_child_gives_back_what_it_inherits_and_what_it_frees(tmp_path):
    code = """
    import os
    pooled = lambda: gw.Device("cpu").memory_usage()["pooled"]
    gw.ones(1 << 24)
    if os.fork() == 0:
        inherited = pooled()
        gw.ones(1 << 24)
        wait_until(lambda: pooled() == 0)
        os._exit(inherited > 0)
    wait_until(lambda: pooled() == 0)
    print(os.wait()[1])
    """
    assert run_python(tmp_path, WATCHING + code) == "0"


@on_linux
def test_giving_memory_back_does_not_disturb_the_capture_of_a_graph(tmp_path, cuda):
    code = """
    import cupy
    counts, stream = cupy.zeros(4), cupy.cuda.Stream(non_blocking=True)
    counts += 1
    gw.ones(1 << 24, device="cuda")
    with stream:
        stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        counts += 1
        wait_until(lambda: gw.Device("cuda").memory_usage()["pooled"] == 0)
        wait_until(lambda: "gridwave-idle" not in thread_names())
        stream.end_capture().launch()
        print(counts.get()[0])
    """
    assert run_python(tmp_path, WATCHING + code) == "2.0"


@pytest.mark.parametrize("is_ending", [False, True], ids=["working", "ending"])
def test_a_process_exits_while_daemon_threads_use_a_gpu(tmp_path, gpu, is_ending):
    code = f"""
        import threading
        x = gw.ones(1 << 18, "float32", device="{gpu.kind}")
        barrier = threading.Barrier(5)

        def work():
            (x + 1).numpy()
            barrier.wait()
            while not {is_ending}:
                (x + 1).numpy()

        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        barrier.wait()
        print("done")
    """
    assert run_python(tmp_path, code) == "done"


@on_linux
def test_a_forked_child_runs_the_exit_handlers_of_its_host(tmp_path, gpu):
    code = f"""
        import ctypes, os, sys, threading
        libc = ctypes.CDLL(None)
        libc.strdup.restype = ctypes.c_void_p

        def say_at_exit(word):
            getattr(libc, "__cxa_atexit")(libc.puts, ctypes.c_void_p(libc.strdup(word)), None)

        say_at_exit(b"early")
        x = gw.ones(8, "float32", device="{gpu.kind}")
        x.numpy()
        say_at_exit(b"late")
        if os.fork() == 0:
            for _ in range(8):
                threading.Thread(target=threading.Event().wait, daemon=True).start()
            sys.exit(3)
        print(os.waitstatus_to_exitcode(os.wait()[1]), (x + x).numpy()[0], flush=True)
    """
    assert run_python(tmp_path, code).split() == ["late", "early", "3", "2.0", "late", "early"]


@pytest.mark.parametrize(
    "command",
    [[os.path.join(sysconfig.get_path("scripts"), "gridwave")], [sys.executable, "-m", "gridwave"]],
    ids=["script", "module"],
)
def test_the_command_is_installed(command):
    def run(*arguments):
        return subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)

    assert run("--version").stdout.split() == ["gridwave", gw.__version__]
    failed = run("motion", "absent.tif", "out.tif")
    assert failed.returncode != 0
    assert "absent.tif" in failed.stderr
