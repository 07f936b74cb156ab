# Builds, checks and runs the firmware of each board, and keeps one comment on the pull request.
# Callers grant: contents: read, actions: read, pull-requests: write. See docs/guide/workflows.md.
name: Firmware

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
      cache:
        description: Use the Actions cache. true or false; by default, true.
        type: string
      fresh:
        description: Trust no cache. true or false; by default, false.
        type: string
      report-name:
        description: Tells this call's builds from those of another call for the same board.
        type: string
      comment:
        description: Keep a comment on the pull request.
        type: boolean
        default: true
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
    outputs:
      verdict:
        description: The worst of the boards' verdicts, which is pass, flashed, fail or error.
        value: ${{ jobs.results.outputs.verdict }}
      artifacts:
        description: 'The artifact of each board, as JSON: {"imx93": "firmware-imx93"}.'
        value: ${{ jobs.results.outputs.artifacts }}
      figures:
        description: 'The banks and figures of each board, as JSON: {"imx93": {"ITCM": 29424, "accuracy": 98.2}}.'
        value: ${{ jobs.results.outputs.figures }}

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
      artifacts: ${{ steps.plan.outputs.artifacts }}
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
          purpose: build
          board: ${{ inputs.board }}
          config: ${{ inputs.config }}
          report-name: ${{ inputs.report-name }}

  build:
    name: Build ${{ matrix.board }}
    needs: plan
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: ${{ inputs.timeout-minutes }}
    permissions:
      contents: read
      actions: read # The baseline is another run's artifact.
      pull-requests: read # The labels that accept a change.
    # The boards share these, and an empty value replaces none.
    outputs:
      failed: ${{ steps.pipeline.outputs.verdict == 'fail' && 'fail' || '' }}
      flashed: ${{ steps.pipeline.outputs.verdict == 'flashed' && 'flashed' || '' }}
      unstored-0: ${{ strategy.job-index == 0 && steps.upload.outputs.unstored-reports || '' }}
      unstored-1: ${{ strategy.job-index == 1 && steps.upload.outputs.unstored-reports || '' }}
      unstored-2: ${{ strategy.job-index == 2 && steps.upload.outputs.unstored-reports || '' }}
      unstored-3: ${{ strategy.job-index >= 3 && steps.upload.outputs.unstored-reports || '' }}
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
          checkout-token: ${{ secrets.checkout-token }}
          comment: ${{ inputs.comment }}
          cache: ${{ inputs.cache }}
          fresh: ${{ inputs.fresh }}
          report-name: ${{ inputs.report-name }}
      - name: Upload
        id: upload
        if: ${{ !cancelled() && steps.pipeline.outputs.output-dir != '' }}
        uses: $/internal/upload
        with:
          path: ${{ steps.pipeline.outputs.output-dir }}
          board: ${{ matrix.board }}
          report-name: ${{ inputs.report-name }}
          retention-days: ${{ inputs.retention-days }}

  results:
    name: Results
    needs: [plan, build]
    if: ${{ !cancelled() }}
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 10
    permissions:
      contents: read # "$/", when et-cm33 is in a private repository.
    outputs:
      verdict: ${{ needs.build.result == 'success' && (needs.build.outputs.flashed || 'pass') || needs.build.outputs.failed || 'error' }}
      artifacts: ${{ steps.gather.outputs.artifacts }}
      figures: ${{ steps.gather.outputs.figures }}
    steps:
      - id: gather
        uses: $/internal/gather
        with:
          expected: ${{ needs.plan.outputs.artifacts || '{}' }}

  comment:
    name: Comment
    needs: [plan, build]
    if: ${{ !cancelled() && inputs.comment && github.event.pull_request }}
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 15
    permissions:
      contents: read # "$/", when et-cm33 is in a private repository.
      actions: read # The reports of the commit's other workflows.
      pull-requests: write # The comment.
    steps:
      - uses: $/post-report
        with:
          status: ${{ needs.build.result == 'success' && 'success' || 'failure' }}
          unstored-reports: |
            ${{ needs.build.outputs.unstored-0 }}
            ${{ needs.build.outputs.unstored-1 }}
            ${{ needs.build.outputs.unstored-2 }}
            ${{ needs.build.outputs.unstored-3 }}
