# On a tag: builds each board with no cache, packages it, and publishes one release.
# Callers grant: contents, id-token and attestations: write. See docs/guide/releases.md.
name: Release

on:
  workflow_call:
    # An input that et-cm33.yml can also set has no default here, where it would beat the file.
    inputs:
      board:
        description: One board or several. By default, those in et-cm33.yml.
        type: string
      config:
        description: The project's settings. By default, et-cm33.yml if there is one.
        type: string
      model:
        description: The models, one a line. One firmware serves them all.
        type: string
      script:
        description: The model to export, as a Python file or a .pt2.
        type: string
      project:
        description: Your own CMake project, in place of the built-in runner.
        type: string
      preset:
        description: The build's preset.
        type: string
      patches:
        description: Patches for the SDK, one a line.
        type: string
      budget:
        description: Memory limits, one a line, such as ITCM=120KiB.
        type: string
      toolchain:
        description: An Arm GNU Toolchain release, or system.
        type: string
      sdk-version:
        description: The MCUXpresso SDK's release.
        type: string
      ref:
        description: ExecuTorch's tag or commit.
        type: string
      name:
        description: The firmware's name in the bundles. By default, the ELF's.
        type: string
      include:
        description: More files or folders for each bundle, one a line.
        type: string
      libraries:
        description: Ship ExecuTorch's libraries and headers in each bundle.
        type: boolean
        default: false
      attest:
        description: Attest provenance. By default, wherever GitHub can, which for a private repository is in Enterprise Cloud.
        type: boolean
        default: ${{ !(github.event.repository.private && !github.event.enterprise) }}
      draft:
        description: Leave the release as a draft.
        type: boolean
        default: false
      hil-board:
        description: Boards on which the bundle must pass before anything is published.
        type: string
      hil-labels:
        description: The labels of a board's runner, where {board} is its id. By default, "self-hosted, {board}".
        type: string
      hil-environment:
        description: An environment that the boards' jobs run in.
        type: string
      runs-on:
        description: The label of the runners to build on.
        type: string
        default: ubuntu-24.04
      timeout-minutes:
        description: The time limit of one board's build.
        type: number
        default: 60
      submodules:
        description: Check out submodules too.
        type: boolean
        default: false
      lfs:
        description: Check out Git LFS files too.
        type: boolean
        default: false
      retention-days:
        description: The days that the artifacts are kept. By default, the repository's setting.
        type: string
      artifact:
        description: An artifact of an earlier job of this run, such as a trained model, to unpack before the build.
        type: string
      artifact-path:
        description: The folder to unpack it in.
        type: string
        default: .
    secrets:
      checkout-token:
        description: A token that reads this repository and its private submodules. By default, the job's.
      hub-token:
        description: A token for a model hub. Only the export script sees it, as HF_TOKEN.
      git-token:
        description: A token for a private mirror or fork of ExecuTorch or the SDK.
      ssh-key:
        description: The private key for boards that are reached over SSH. By default, the runner's own.
    outputs:
      url:
        description: The release's address.
        value: ${{ jobs.publish.outputs.url }}

permissions: {}

jobs:
  plan:
    name: Plan
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 10
    permissions:
      contents: read
    outputs:
      boards: ${{ steps.plan.outputs.boards }}
      attest: ${{ steps.plan.outputs.attest }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          token: ${{ secrets.checkout-token || github.token }}
          submodules: ${{ inputs.submodules && 'recursive' }}
          lfs: ${{ inputs.lfs }}
      - id: plan
        uses: $/internal/plan
        with:
          purpose: release
          attest: ${{ inputs.attest }}
          board: ${{ inputs.board }}
          config: ${{ inputs.config }}

  build:
    name: Build ${{ matrix.board }}
    needs: plan
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: ${{ inputs.timeout-minutes }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        board: ${{ fromJSON(needs.plan.outputs.boards) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          token: ${{ secrets.checkout-token || github.token }}
          submodules: ${{ inputs.submodules && 'recursive' }}
          lfs: ${{ inputs.lfs }}
      - name: Download
        if: ${{ inputs.artifact != '' }}
        uses: $/internal/download-artifact
        with:
          name: ${{ inputs.artifact }}
          path: ${{ inputs.artifact-path }}
      - name: System packages
        uses: $/internal/system-packages
        with:
          board: ${{ matrix.board }}
          config: ${{ inputs.config }}
          model: ${{ inputs.model }}
          project: ${{ inputs.project }}
          toolchain: ${{ inputs.toolchain }}
      - name: Pipeline
        id: pipeline
        uses: $/pipeline
        with:
          board: ${{ matrix.board }}
          config: ${{ inputs.config }}
          model: ${{ inputs.model }}
          script: ${{ inputs.script }}
          project: ${{ inputs.project }}
          preset: ${{ inputs.preset }}
          patches: ${{ inputs.patches }}
          budget: ${{ inputs.budget }}
          toolchain: ${{ inputs.toolchain }}
          sdk-version: ${{ inputs.sdk-version }}
          ref: ${{ inputs.ref }}
          git-token: ${{ secrets.git-token }}
          hub-token: ${{ secrets.hub-token }}
          cache: false
          fresh: true
      - name: Upload
        if: ${{ !cancelled() && steps.pipeline.outputs.output-dir != '' }}
        uses: $/internal/upload
        with:
          path: ${{ steps.pipeline.outputs.output-dir }}
          board: ${{ matrix.board }}
          retention-days: ${{ inputs.retention-days }}
      - name: Package
        uses: $/package-firmware
        with:
          board: ${{ matrix.board }}
          config: ${{ inputs.config }}
          budget: ${{ inputs.budget }}
          name: ${{ inputs.name }}
          include: ${{ inputs.include }}
          executorch-dir: ${{ inputs.libraries && steps.pipeline.outputs.executorch-dir || '' }}
          bundle-dir: ${{ runner.temp }}/et-cm33-bundle
      - name: Upload the bundle
        uses: $/internal/upload
        with:
          kind: bundle
          path: ${{ runner.temp }}/et-cm33-bundle
          board: ${{ matrix.board }}
          retention-days: ${{ inputs.retention-days }}

  hardware:
    name: Hardware
    needs: build
    if: ${{ inputs.hil-board != '' }}
    permissions:
      contents: read
    uses: $/.github/workflows/hil.yml
    with:
      board: ${{ inputs.hil-board }}
      config: ${{ inputs.config }}
      labels: ${{ inputs.hil-labels }}
      environment: ${{ inputs.hil-environment }}
      require-pass: true
      runs-on: ${{ inputs.runs-on }}
      submodules: ${{ inputs.submodules }}
      lfs: ${{ inputs.lfs }}
      retention-days: ${{ inputs.retention-days }}
    secrets:
      checkout-token: ${{ secrets.checkout-token }}
      ssh-key: ${{ secrets.ssh-key }}

  # The one job that can write. It checks nothing out and runs none of the project's code.
  publish:
    name: Publish
    needs: [plan, build, hardware]
    if: ${{ !cancelled() && needs.build.result == 'success' && (inputs.hil-board == '' || needs.hardware.result == 'success') }}
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 30
    concurrency:
      group: et-cm33-publish-${{ github.ref }}
      cancel-in-progress: false
    permissions:
      contents: write # The release.
      id-token: write # The signing certificate.
      attestations: write # The provenance statement.
    outputs:
      url: ${{ steps.publish.outputs.url }}
    steps:
      - name: Download
        uses: $/internal/download-bundles
        with:
          path: ${{ runner.temp }}/et-cm33-bundles
      - name: Attest
        if: ${{ needs.plan.outputs.attest == 'true' }}
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-path: ${{ runner.temp }}/et-cm33-bundles/*.zip
      - name: Publish
        id: publish
        uses: $/internal/publish-release
        with:
          path: ${{ runner.temp }}/et-cm33-bundles
          draft: ${{ inputs.draft }}
