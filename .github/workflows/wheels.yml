# Builds each wheel and the source distribution, and tests each from a fresh install. It publishes nothing.
name: wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: linux-x86-64, system: ubuntu-24.04, command: build --release --zig --compatibility manylinux2014 }
          - { name: linux-arm, system: ubuntu-24.04-arm, command: build --release --zig --compatibility manylinux2014 }
          - { name: macos, system: macos-15, command: build --release }
          - { name: windows, system: windows-2025, command: build --release }
          - { name: source, system: ubuntu-24.04, command: sdist }
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup default 1.95
      - run: python -m pip install "maturin[zig]>=1.9.4,<2"
      - run: maturin ${{ matrix.command }} --out dist
      - run: python .ci/installed.py dist/*
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist
