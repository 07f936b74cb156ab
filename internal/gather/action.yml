# Generated from actions/steps/ by "npm run generate".
name: et-cm33 gather
description: Turn the artifacts of a workflow's builds into its outputs.
inputs:
  expected:
    description: Each board's artifact, as `plan` gives them.
    required: true
outputs:
  artifacts:
    description: The artifacts that exist, by board, as a JSON object.
  figures:
    description: Each board's figures and banks, as a JSON object.
runs:
  using: node24
  main: ../../dist/gather.js
