# Generated from actions/steps/ by "npm run generate".
name: et-cm33 check-firmware
description: Check that an ELF will load on the board and can run the model.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  elf:
    description: The firmware. It need not be one that et-cm33 built.
    required: false
  bundle:
    description: A release bundle, in place of `elf`. Its own board and models apply unless others are given.
    required: false
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: false
  model:
    description: The model, as a `.pte` or a `model_pte.h`. With several, one firmware serves them all. One a line.
    required: false
  waive:
    description: Findings of check-firmware to report without failing, by id. One a line.
    required: false
  output-dir:
    description: "Where results are written. Default: `build/<board>`."
    required: false
outputs:
  errors:
    description: The number of errors that are not waived.
  warnings:
    description: The number of warnings that are not waived.
runs:
  using: node24
  main: ../dist/check-firmware.js
