# The examples, built as a user would build them, from the real upstreams.
name: Examples

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: examples-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  list:
    name: List
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    outputs:
      builds: ${{ steps.list.outputs.builds }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: list
        run: |
          newest=$(gh release view --repo pytorch/executorch --json tagName --jq .tagName)
          node .github/list-examples.js "$GITHUB_EVENT_NAME" "$newest" >>"$GITHUB_OUTPUT"
        env:
          GH_TOKEN: ${{ github.token }}

  build:
    name: ${{ matrix.name }}
    needs: list
    permissions:
      contents: read
      actions: read # Baselines.
      pull-requests: write # The comment.
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.list.outputs.builds) }}
    uses: $/.github/workflows/firmware.yml
    with:
      report-name: ${{ matrix.name }}
      config: ${{ matrix.config }}
      board: ${{ matrix.board }}
      toolchain: ${{ matrix.toolchain }}
      sdk-version: ${{ matrix.sdk }}
      ref: ${{ matrix.ref }}
      cache: ${{ matrix.cache }}

  tutorial:
    name: Tutorial
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: npm install --global . && scripts/tutorial # zizmor: ignore[adhoc-packages] It is this checkout.

  broken:
    name: Broken examples fail
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: npm install --global . && scripts/break-examples # zizmor: ignore[adhoc-packages] It is this checkout.

  zoo:
    name: Model zoo
    if: ${{ github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: scripts/setup --dev && scripts/zoo --toolchain system

  digests:
    name: Toolchain digests
    if: ${{ github.event_name == 'schedule' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: npm ci --ignore-scripts
      - run: npm run refresh-toolchains
