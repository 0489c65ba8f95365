#!/usr/bin/env python3
"""Checks that the tests ran every GPU kernel on wgpu, from a folder of GRIDWAVE_DUMP_KERNELS."""

import re
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "crates" / "gpu" / "src"
NAME = re.compile(r'^\s*const NAME: &str = "(\w+)";', re.MULTILINE)
#: They need a CUDA graph, more shared memory than wgpu has, or a cache that workgroups share.
CUDA_ONLY = {
    "void_results",
    "shelve_blobs",
    "paint_tiles",
    "fft_cluster",
    "fft_chain",
    "fft_images",
}


def main() -> None:
    kernels = {name for file in SOURCES.rglob("*.rs") for name in NAME.findall(file.read_text())}
    compiled = {file.name.split("-")[0] for file in Path(sys.argv[1]).glob("*.wgsl")}
    if missing := kernels - compiled - CUDA_ONLY:
        sys.exit(f"No quick case runs {', '.join(sorted(missing))}. Sample one that does.")
    print(f"The tests ran {len(kernels & compiled)} of {len(kernels)} kernels.")


if __name__ == "__main__":
    main()
