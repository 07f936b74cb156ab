# Generated from actions/steps/ by "npm run generate".
name: et-cm33 system-packages
description: On a GitHub-hosted Ubuntu runner, install the system packages that the pipeline needs.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  install-packages:
    description: "On GitHub-hosted Ubuntu, install missing system packages such as QEMU. Default: `true`."
    required: false
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: false
  toolchain:
    description: "An Arm GNU Toolchain release such as `14.2.rel1`, or `system` for the machine's own. Default:
      the board's release, or `14.2.rel1`."
    required: false
  toolchain-url:
    description: The URL or path of a toolchain archive, for an unlisted release. Needs its SHA-256.
    required: false
  python:
    description: "The Python that pinned environments are made from. Default: `python3` on PATH."
    required: false
  project:
    description: Your own CMake project, built in place of our runner. `executorch:<folder>` is one of
      ExecuTorch's examples.
    required: false
  via:
    description: "How the firmware is loaded. Default: the board's first way. One of `qemu`, `emulator`, `renode`,
      `remoteproc`, `jlink`, `linkserver`, `pyocd`."
    required: false
  model:
    description: The model, as a `.pte` or a `model_pte.h`. With several, one firmware serves them all. One a line.
    required: false
  backend:
    description: "What the model is lowered to. Default: the board's NPU, or `portable`. One of `ethos-u`,
      `neutron`, `cortex-m`, `portable`."
    required: false
outputs: {}
runs:
  using: node24
  main: ../../dist/system-packages.js
