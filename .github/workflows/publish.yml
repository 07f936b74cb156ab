# Releases et-cm33 itself. release.yml is the one that users call for their firmware.
name: Publish et-cm33

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency:
  group: publish
  cancel-in-progress: false

jobs:
  ci:
    name: CI
    permissions:
      contents: read
      actions: read # Baselines.
    uses: $/.github/workflows/ci.yml

  publish:
    name: Publish
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # The release and the major tag.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0
      - run: .github/publish.sh "$GITHUB_REF_NAME"
        env:
          GH_TOKEN: ${{ github.token }}
