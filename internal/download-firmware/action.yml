# Generated from actions/steps/ by "npm run generate".
name: et-cm33 download-firmware
description: Download one board's firmware, from this run or from a release.
inputs:
  path:
    description: The folder to fill. An earlier download there is replaced.
    required: true
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: true
  release:
    description: The tag of a published release to take it from.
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
  bundle:
    description: The bundle, if the firmware came as one.
  elf:
    description: Otherwise, the ELF.
  model:
    description: Otherwise, the models, one a line.
runs:
  using: node24
  main: ../../dist/download-firmware.js
