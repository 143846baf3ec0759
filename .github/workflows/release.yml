# Builds what a release needs, and runs the main job from each file. It publishes nothing.
name: Release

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
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        # One abi3 wheel serves every Python from 3.14 on.
        include:
          - { name: linux-x86_64, runner: ubuntu-24.04 }
          - { name: linux-aarch64, runner: ubuntu-24.04-arm }
          - { name: macos-x86_64, runner: macos-15-intel }
          - { name: macos-arm64, runner: macos-15 }
          - { name: windows-x86_64, runner: windows-2025 }
          - { name: windows-arm64, runner: windows-11-arm }
          - { name: source, runner: ubuntu-24.04 }
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          command: ${{ matrix.name == 'source' && 'sdist' || 'build' }}
          args: --out dist ${{ matrix.name != 'source' && '--release --locked' || '' }}
          manylinux: auto
          rust-toolchain: "1.100"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.name }}
          path: dist
          if-no-files-found: error
      - name: Install it, and run the main job outside the checkout
        run: |
          python -m pip install dist/*
          cp data-samples/speeches.csv "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"
          cptm-rs fit speeches.csv --perspective party -k 5 -o sample.cptm --report sample.html
          cptm-rs opinions sample.cptm --query hospitals
