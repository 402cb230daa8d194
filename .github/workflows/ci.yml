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
    container: rust:1-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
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
        # The older Ubuntu, since a Linux build needs the glibc that it was built on, or a later one.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-14, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - run: ./dev dist
      - run: ./dev test rust
      # These suites use POSIX signals and fork.
      - if: runner.os != 'Windows'
        run: ./dev test node && ./dev test python
      - name: Run the demo on what was built
        run: |
          source scripts/tools.sh
          node examples/demo.mjs
      - uses: actions/upload-artifact@v4
        with:
          name: sortroom-${{ matrix.os }}
          path: dist/
          if-no-files-found: error
