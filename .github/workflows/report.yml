# Comments on a pull request whose own run may not, as a fork's. Call it on workflow_run.
# It checks nothing out, and reads the run's artifacts only as data.
# Callers grant: actions: read, pull-requests: write. See docs/workflows.md.
name: Report

on:
  workflow_call:
    inputs:
      runs-on:
        description: The label of the runners to use.
        type: string
        default: ubuntu-24.04

permissions: {}

jobs:
  comment:
    name: Comment
    if: ${{ github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled' }}
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 15
    permissions:
      actions: read # The reports are the finished run's artifacts.
      pull-requests: write # The comment.
    steps:
      - uses: $/post-report
