# Generated from actions/steps/ by "npm run generate".
name: et-cm33 download-artifact
description: Unpack an artifact of an earlier job of this run, such as a trained model.
inputs:
  name:
    description: The artifact.
    required: true
  path:
    description: The folder to unpack it in.
    required: true
outputs: {}
runs:
  using: node24
  main: ../../dist/download-artifact.js
