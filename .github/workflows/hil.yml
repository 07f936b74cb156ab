# Runs firmware that is already built on real boards, one job for each.
# Callers grant: contents: read. For baselines and the comment, also actions: read, pull-requests: write.
# See docs/guide/workflows.md.
name: Hardware

on:
  workflow_call:
    inputs:
      board:
        description: One board or several. By default, the real ones in et-cm33.yml.
        type: string
      config:
        description: The project's settings. By default, et-cm33.yml if there is one.
        type: string
      release:
        description: The tag of a published release to run. By default, what this run has built.
        type: string
      report-name:
        description: The report-name that the build was given.
        type: string
      labels:
        description: The labels of a board's runner, where {board} is its id. By default, "self-hosted, {board}".
        type: string
      environment:
        description: An environment that the boards' jobs run in, for its approvals.
        type: string
      allow-forks:
        description: Let a fork's pull request run on the boards.
        type: boolean
        default: false
      require-pass:
        description: Fail when the firmware was only flashed, with no console or nothing to expect.
        type: boolean
        default: false
      rig:
        description: The board's name in the runner's inventory. By default, any free one.
        type: string
      labgrid-place:
        description: A labgrid place to run on, by its name or its tags, in place of the inventory.
        type: string
      runs-on:
        description: The label of the ordinary runner that plans the jobs.
        type: string
        default: ubuntu-24.04
      timeout-minutes:
        description: The time limit of one board's job, with the wait for a busy board.
        type: number
        default: 30
      retention-days:
        description: The days that the artifacts are kept. By default, the repository's setting.
        type: string
      submodules:
        description: Check out submodules too.
        type: boolean
        default: false
      lfs:
        description: Check out Git LFS files too.
        type: boolean
        default: false
      comment:
        description: Add the results to the pull request's comment.
        type: boolean
        default: true
    secrets:
      checkout-token:
        description: A token that reads this repository and its private submodules. By default, the job's.
      ssh-key:
        description: The private key for boards that are reached over SSH. By default, the runner's own.

# The first and last jobs take what their caller grants, since to list a permission would demand it of every
# caller. They run none of the project's code, and the boards' machines get nothing but "contents: read".
jobs:
  plan: # zizmor: ignore[excessive-permissions]
    name: Plan
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 20
    outputs:
      boards: ${{ steps.plan.outputs.boards }}
      labels: ${{ steps.plan.outputs.labels }}
      reviews: ${{ steps.plan.outputs.reviews }}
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
          purpose: hardware
          board: ${{ inputs.board }}
          config: ${{ inputs.config }}
          labels: ${{ inputs.labels }}
          allow-forks: ${{ inputs.allow-forks }}
          report-name: ${{ inputs.report-name }}

  run:
    name: Run ${{ matrix.board }}
    needs: plan
    runs-on: ${{ fromJSON(needs.plan.outputs.labels)[matrix.board] }}
    environment: ${{ inputs.environment }}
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
        id: firmware
        uses: $/internal/download-firmware
        with:
          path: ${{ runner.temp }}/et-cm33-firmware
          board: ${{ matrix.board }}
          release: ${{ inputs.release }}
          report-name: ${{ inputs.report-name }}
      - name: Run
        id: run
        uses: $/run-firmware
        env:
          ET_CM33_REVIEW: ${{ fromJSON(needs.plan.outputs.reviews)[matrix.board] }}
        with:
          board: ${{ matrix.board }}
          config: ${{ inputs.config }}
          bundle: ${{ steps.firmware.outputs.bundle }}
          elf: ${{ steps.firmware.outputs.elf }}
          model: ${{ steps.firmware.outputs.model }}
          rig: ${{ inputs.rig }}
          labgrid-place: ${{ inputs.labgrid-place }}
          report-name: ${{ inputs.report-name }}
          comment: ${{ inputs.comment }}
          ssh-key: ${{ secrets.ssh-key }}
          output-dir: ${{ runner.temp }}/et-cm33-run
      - name: Require a board
        if: ${{ steps.run.outputs.emulated == 'true' }}
        run: |
          echo '::error::The firmware ran on an emulator, which cannot stand for a board. Remove "via" from et-cm33.yml or the inventory.'
          exit 2
      - name: Require a pass
        if: ${{ inputs.require-pass && steps.run.outputs.verdict != 'pass' }}
        run: |
          echo '::error::The firmware was flashed and not judged, and a pass is required. Give the rig a "serial-port", or set "expect" in et-cm33.yml.'
          exit 2
      - name: Upload
        if: ${{ !cancelled() }}
        uses: $/internal/upload
        with:
          kind: run
          path: ${{ runner.temp }}/et-cm33-run
          board: ${{ matrix.board }}
          report-name: ${{ inputs.report-name }}
          retention-days: ${{ inputs.retention-days }}

  comment: # zizmor: ignore[excessive-permissions]
    name: Comment
    needs: [plan, run]
    if: ${{ !cancelled() && inputs.comment && github.event.pull_request && needs.plan.result == 'success' }}
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 15
    steps:
      - uses: $/post-report
        with:
          status: ${{ needs.run.result == 'success' && 'success' || 'failure' }}
