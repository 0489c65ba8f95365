# shellcheck shell=bash
# What .ci/run and .ci/long share. It expects Debian or Ubuntu, with Rust and Python 3.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

step() {
    printf '\n== %s (at %d s)\n' "$*" "$SECONDS"
    "$@"
}

install_system_packages() {
    local packages=("$@")
    python3 -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv)
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq --no-install-recommends "${packages[@]}"
}

# NVIDIA's wheel has ptxas. NumPy is there for its type stubs.
install_python_packages() {
    python3 -m venv "$scratch/venv"
    # shellcheck source=/dev/null
    source "$scratch/venv/bin/activate"
    pip install --quiet --disable-pip-version-check --no-compile \
        'nvidia-cuda-nvcc-cu12==12.9.*' 'ruff==0.17.*' 'mypy==2.5.*' 'numpy==2.*' uv
    PATH+=:$(echo "$scratch"/venv/lib/python*/site-packages/nvidia/cuda_nvcc/bin)
}

# The tests' profile shares nearly all of their build.
build_wheel() {
    MATURIN_PEP517_ARGS='--profile dev' \
        pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$scratch/wheel" .
}

# It goes on beside the builds.
install_test_packages() {
    python3 -m venv --without-pip "$scratch/fresh"
    uv pip install --quiet --python "$scratch/fresh/bin/python" --group test &
    installing=$!
}

test_wheel() {
    wait "$installing"
    run_pytest "$@"
}

# Some tests mostly sleep, so there are more workers than cores.
run_pytest() (
    local wheels=("$scratch"/wheel/*.whl) python="$scratch/fresh/bin/python"
    uv pip install --quiet --python "$python" --group test "${wheels[0]}[dask]"
    export GRIDWAVE_EXAMPLES=$PWD/examples/python
    cp -rT crates/python/tests "$scratch/tests"
    cd "$scratch/tests"
    deactivate
    "$python" -m pytest --quiet --strict-markers -rsfE --numprocesses 3 --dist loadfile "$@"
)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_INCREMENTAL=0
export GRIDWAVE_CACHE_DIR="$scratch/cache"
export GRIDWAVE_REQUIRE=cpu,wgpu,wgpu-baseline,ptxas
# Software Vulkan spends far longer on compiling the kernels than on running them.
export GALLIVM_PERF=nopt
# Mesa complains at every start without this folder.
export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-$scratch}"
if [[ -d ../shared/data ]]; then
    GRIDWAVE_DATA=$(realpath ../shared/data)
    export GRIDWAVE_DATA
fi

step install_system_packages mesa-vulkan-drivers libvulkan1
step install_python_packages
