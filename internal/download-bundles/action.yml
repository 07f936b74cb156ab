# Generated from actions/steps/ by "npm run generate".
name: et-cm33 download-bundles
description: Download the bundles that this run's jobs have made.
inputs:
  path:
    description: The folder to fill. What it held is replaced.
    required: true
outputs: {}
runs:
  using: node24
  main: ../../dist/download-bundles.js
