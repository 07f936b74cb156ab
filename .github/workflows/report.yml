# Comments on a pull request whose own run may not, as a fork's. Call it on workflow_run.
# It checks nothing out, and reads the run's artifacts only as data.
# Callers grant: actions: read, pull-requests: write. See docs/guide/workflows.md.
name: Report

on:
  workflow_call:
    inputs:
      runs-on:
        description: The label of the runners to use.
        type: string
        default: ubuntu-24.04

# The job takes what its caller grants. et-cm33 in a private repository needs "contents: read" for "$/",
# and to list that here would demand it of every caller.
jobs:
  comment: # zizmor: ignore[excessive-permissions]
    name: Comment
    if: ${{ github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled' }}
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 15
    steps:
      - uses: $/post-report
