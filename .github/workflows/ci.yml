name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  test:
    name: Every suite
    runs-on: ubuntu-24.04
    # As root on Debian, ./dev installs the system software that it needs.
    container:
      image: rust:1-bookworm
      options: --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: apt-get update && apt-get install --yes python3-venv
      - run: rustup component add clippy rustfmt
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

  packages:
    name: Packages for ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        # A Linux build needs the glibc that it was built on, or a later one. These containers have 2.28.
        include:
          - os: ubuntu-24.04
            image: quay.io/pypa/manylinux_2_28_x86_64
          - os: ubuntu-24.04-arm
            image: quay.io/pypa/manylinux_2_28_aarch64
          - os: macos-26
          - os: windows-2025
    runs-on: ${{ matrix.os }}
    container:
      # With no image, the job runs on the runner itself.
      image: ${{ matrix.image }}
      options: --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 20
      - if: runner.os != 'Linux'
        uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - if: runner.os == 'Linux'
        run: echo /opt/python/cp310-cp310/bin >>"$GITHUB_PATH"
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: wasm32-unknown-unknown
      - run: ./dev dist
      - run: ./dev test rust
      # These suites use POSIX signals and fork.
      - if: runner.os != 'Windows'
        run: ./dev test node && ./dev test python
      - name: Run the demo on what was built
        run: |
          source scripts/tools.sh
          node examples/demo.mjs
      - uses: actions/upload-artifact@v6
        with:
          name: sortroom-${{ matrix.os }}
          path: dist/
          if-no-files-found: error
