name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions: {}

concurrency:
  group: ci-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    name: Lint and test on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-26.04]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Allow the user namespaces that the tests run in
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/test

  steps:
    name: Steps on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    permissions:
      contents: read
      actions: read # Baselines.
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-26.04, ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: $/setup-toolchain
        with:
          board: imx93
      - uses: $/setup-sdk
        with:
          board: imx93
      - uses: $/apply-patches
        with:
          board: imx93
      - id: firmware
        uses: $/build-firmware
        with:
          board: imx93
          app: firmware/examples/bring-up
      - uses: $/check-memory
        with:
          board: imx93
          map: ${{ steps.firmware.outputs.map }}
          elf: ${{ steps.firmware.outputs.elf }}
          config: firmware/examples/bring-up/et-cm33.yml

  container:
    name: Bare container
    runs-on: ubuntu-24.04
    container: ubuntu:24.04 # zizmor: ignore[unpinned-images] The point is the image that users get today.
    timeout-minutes: 30
    permissions:
      contents: read
      actions: read # Baselines.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] The runner rejects a bare "$/".
        with:
          config: firmware/examples/bring-up/et-cm33.yml
          toolchain: 14.2.rel1
          report-name: container
          comment: false
