# Generated from actions/steps/ by "npm run generate".
name: et-cm33 plan
description: Turn a workflow's inputs into its matrix of jobs.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  purpose:
    description: "What the jobs will do. One of `build`, `release`, `hardware`. Default: `build`."
    required: false
  board:
    description: "The boards. Default: those in et-cm33.yml. One a line."
    required: false
  labels:
    description: "The labels of a board's runner, where `{board}` is its id. Default: `self-hosted, {board}`. One a line."
    required: false
  allow-forks:
    description: "Let a fork's pull request run on boards. Default: `false`."
    required: false
  attest:
    description: "The release will attest its bundles. Default: `false`."
    required: false
  report-name:
    description: "Tells several builds for one board apart, in comments, baselines and artifact names. Default:
      the job's matrix values."
    required: false
    default: ${{ toJSON(matrix) }}
  github-token:
    description: The job's token, for GitHub's API and for fetches from GitHub, which throttles anonymous ones.
    required: false
    default: ${{ github.token }}
outputs:
  boards:
    description: The boards' ids or folders, as a JSON list.
  attest:
    description: Whether the release attests its bundles.
  labels:
    description: Each board's runner labels, as a JSON object.
  artifacts:
    description: The artifact that each board's build uploads, as a JSON object.
  reviews:
    description: "For hardware: what each board's run is compared with, as a JSON object."
runs:
  using: node24
  main: ../../dist/plan.js
