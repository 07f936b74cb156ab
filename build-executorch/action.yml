# Generated from actions/steps/ by "npm run generate".
name: et-cm33 build-executorch
description: Build ExecuTorch's static libraries, cut down to the model, as a CMake package.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  model:
    description: The model, as a `.pte` or a `model_pte.h`. With several, one firmware serves them all. One a line.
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
  operators:
    description: Operators to build besides the models' own, with all their dtypes, such as `aten::add.out`. One a line.
    required: false
  custom-operators:
    description: Operators whose kernels your own code registers. Each gets a place in the registry. One a line.
    required: false
  delegates:
    description: "Delegates to build besides the models' own: `ethos-u`, `neutron`. One a line."
    required: false
  dtypes:
    description: "The dtypes that kernels handle: those that the models use, or all. One of `model`, `all`.
      Default: `model`."
    required: false
  executorch-log:
    description: "What ExecuTorch logs. `minimal` gives each error's file and line, without its text. One of
      `off`, `minimal`, `full`. Default: `minimal`."
    required: false
  executorch-flags:
    description: More compiler flags for ExecuTorch, one a line, such as `-O2`. One a line.
    required: false
  ethos-u-headers:
    description: "The folder with the `ethosu_driver.h` to compile the delegate against. Default: built-in declarations."
    required: false
  patches:
    description: Unified diffs for ExecuTorch, in order, as files, folders or globs. One a line.
    required: false
  python:
    description: "The Python that pinned environments are made from. Default: `python3` on PATH."
    required: false
  pip-index:
    description: A Python package index to use in place of pip's own.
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
  toolchain-sha256:
    description: The SHA-256 of the toolchain archive.
    required: false
  toolchain-mirror:
    description: A base URL or folder that holds Arm's archives under their own names.
    required: false
  multilib:
    description: "Which of the toolchain's libraries to keep. One of `cortex-m33`, `all`. Default: `cortex-m33`."
    required: false
  output-dir:
    description: "A folder to copy the package into, as `executorch/`. Default: it stays in the cache."
    required: false
outputs:
  path:
    description: The package's folder, with `lib/` and `include/`.
  cmake-dir:
    description: The folder to give CMake as `executorch_DIR`, also exported under that name.
  version:
    description: ExecuTorch's release, such as `1.4.1`.
  commit:
    description: ExecuTorch's commit. Empty for a local checkout.
  cache-hit:
    description: "`true` when a cache supplied the libraries."
runs:
  using: node24
  main: ../dist/build-executorch.js
