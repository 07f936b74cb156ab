# Generated from actions/steps/ by "npm run generate".
name: et-cm33 export-model
description: Export a PyTorch model to a .pte for the board, with reference data and a C header.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: false
  script:
    description: "The models to export: each a Python file that defines `model` and `example_inputs`, a `.pt2`, or
      `executorch:cifarnet`. In `et-cm33.yml`, an item can be a `file` with its own `calibration`, `test-set`
      and `budgets`. One a line."
    required: false
  calibration:
    description: Samples to quantise with, as `.npy`, `.npz` or `.pt`, in place of the script's.
    required: false
  hub-token:
    description: A token for a model hub. Only the script sees it, as `HF_TOKEN`.
    required: false
  backend:
    description: "What the model is lowered to. Default: the board's NPU, or `portable`. One of `ethos-u`,
      `neutron`, `cortex-m`, `portable`."
    required: false
  precision:
    description: "`int8`, `int16` or `float` for the whole model, or for a layer, as in `head=float`. Default:
      `auto`, which is int8 and more where the model needs it. One a line."
    required: false
  channels-last:
    description: "Keep 4-D tensors channels-last, inputs included. `cortex-m` always does. Default: `false`."
    required: false
  quantized-io:
    description: "Take and return int8 tensors, with no quantise or dequantise step on the CPU. Default: `false`."
    required: false
  packed-weights:
    description: "With `cortex-m`, pack weights for our faster kernels. `false` gives a `.pte` that plain
      ExecuTorch runs too. Default: `true`."
    required: false
  ethos-u-target:
    description: "Vela's accelerator configuration. Default: the board's."
    required: false
  ethos-u-system-config:
    description: "Vela's system configuration. Default: the board's."
    required: false
  ethos-u-memory-mode:
    description: "Vela's memory mode. Default: the board's."
    required: false
  vela-flags:
    description: Further flags for Vela, such as `--optimise=Size`. One a line.
    required: false
  test-set:
    description: "An `.npz` file of samples for the firmware to run: `inputs`, and optionally `labels`. Default:
      the script's `test_set`."
    required: false
  exporter-version:
    description: "The release of the `executorch` package. Default: that of `ref`."
    required: false
  exporter-packages:
    description: Further Python packages that the script imports, as pip names them. One a line.
    required: false
  torch-index:
    description: "The package index, or folder of wheels, that has `torch`. Default: PyTorch's CPU index."
    required: false
  neutron-index:
    description: "The package index, or folder of wheels, that has `eiq-neutron-sdk`. Default: NXP's."
    required: false
  neutron-libraries:
    description: A folder with `libNeutronDriver.a` and `libNeutronFirmware.a`, in place of those in `eiq-neutron-sdk`.
    required: false
  exporter-python:
    description: A Python that has `executorch` installed, in place of the pinned environment.
    required: false
  conda-mirror:
    description: A URL or folder that holds the conda-forge channel, for Renode, and for a Python when none fits.
    required: false
  model:
    description: "Used when there is no `script`: a `.pte` becomes a `model_pte.h`, and a header a `.pte`. One a line."
    required: false
  budget:
    description: Limits that take the place of the export's own, such as `error=15%`. It reads `error`, `accuracy`
      and `accuracy-loss`. One a line.
    required: false
  min-accuracy:
    description: Fail when less of the test set is classified rightly, such as `90%`.
    required: false
  max-accuracy-drop:
    description: Fail when accuracy is further than this below the float model's or the base branch's, such as
      `1%` for one point.
    required: false
  output-dir:
    description: "Where results are written. Default: `build/<board>`."
    required: false
  ref:
    description: "ExecuTorch's tag, branch or full commit. Default: `v1.4.1`."
    required: false
  source:
    description: A local ExecuTorch checkout to build as it is, or the URL of a fork to fetch `ref` from.
    required: false
  git-mirror:
    description: A base URL or folder that holds every upstream repository as `<owner>/<name>`.
    required: false
  git-token:
    description: A token for private repositories.
    required: false
  github-token:
    description: The job's token, for GitHub's API and for fetches from GitHub, which throttles anonymous ones.
    required: false
    default: ${{ github.token }}
  cache:
    description: "Use the Actions cache. The CI machine's tool cache is used either way. Default: `true`."
    required: false
  fresh:
    description: "Trust no cache: download and build everything again. Default: `false`."
    required: false
  python:
    description: "The Python that pinned environments are made from. Default: `python3` on PATH."
    required: false
  pip-index:
    description: A Python package index to use in place of pip's own.
    required: false
outputs:
  model:
    description: The `.pte` of each script, one a line. Its `.json` and reference data are beside it.
  header:
    description: The `model_pte.h`, of the first model.
  cpu-operators:
    description: The operators that run on the CPU, one a line.
  cache-hit:
    description: "`true` when a cache supplied every export."
runs:
  using: node24
  main: ../dist/export-model.js
