# Generated from actions/steps/ by "npm run generate".
name: et-cm33 build-firmware
description: Build our runner for the model, or your own CMake project, into an ELF, bin, hex and map.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: false
  model:
    description: The model, as a `.pte` or a `model_pte.h`. With several, one firmware serves them all. One a line.
    required: false
  app:
    description: A folder of C and C++ sources to build on the board's port, in place of our runner. It defines
      `app_main`, and can call each `model` through a generated header.
    required: false
  layout:
    description: "Where our runner or an app keeps things, as `PART=VALUE`: `model`, `mailbox`, `method`,
      `planned`, `scratch`, `frames`, `stack` or `heap`, each a size or an area such as `0xC0000000+4MiB`.
      `stock` fits them into memory that a stock Linux image reserves. See docs/internals/runner.md. Default:
      the board's. One a line."
    required: false
  clock:
    description: "The clock rate of our runner or an `app`. `imx93`: `safe` (the NPU at 500 MHz), `nominal` (800)
      or `overdrive` (1,000). `rt700`: `safe`, or `fast` (325 MHz; needs JP1 and JP3). Default: `safe`."
    required: false
  silicon:
    description: "The revision of the chip, for our runner or an `app`. `rt700`: `A0` or `B0`, whose flash blocks
      differ. Default: the SDK's."
    required: false
  firmware-flags:
    description: More compiler and linker flags for our runner or an `app`, one a line, such as `-O2`. One a line.
    required: false
  executorch-package:
    description: A package that `build-executorch` made, to link as it is.
    required: false
  project:
    description: Your own CMake project, built in place of our runner. `executorch:<folder>` is one of
      ExecuTorch's examples.
    required: false
  preset:
    description: "A configure preset of the project, or its build type when it has no presets. For our runner, one
      of the board's, such as `debug`. Default: the release one."
    required: false
  cmake-target:
    description: The project's executable target, when it has several.
    required: false
  cmake-variables:
    description: CMake variables for the project, as `NAME=value`. One a line.
    required: false
  ccache:
    description: "Compile the firmware through ccache, when it is installed. Default: `true`."
    required: false
  output-dir:
    description: "Where results are written. Default: `build/<board>`."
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
  cache:
    description: "Use the Actions cache. The CI machine's tool cache is used either way. Default: `true`."
    required: false
  fresh:
    description: "Trust no cache: download and build everything again. Default: `false`."
    required: false
  sdk:
    description: "An SDK already on the machine: `mcuxsdk/`, the folder that holds it, or for a `project` NXP's
      packaged SDK. Steps after `setup-sdk` find theirs through `SdkRootDirPath`."
    required: false
  sdk-version:
    description: "A tag, branch or commit of the SDK's manifest. Default: `v25.09.00` for `imx93`, `v26.06.00-LTS`
      for `rt700`."
    required: false
  sdk-manifest:
    description: "The west manifest repository, for a fork. Default: NXP's `mcuxsdk-manifests`."
    required: false
  sdk-scope:
    description: "How much to fetch: what a model's firmware needs, or every project of the board. One of
      `minimal`, `board`. Default: `minimal`."
    required: false
  sdk-projects:
    description: More west projects to fetch, by name, such as `freertos-kernel`. One a line.
    required: false
  sdk-paths:
    description: More files, folders or globs to fetch, relative to `mcuxsdk/`, from whichever project holds them.
      One a line.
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
  patches:
    description: "Patches for the SDK, in order: `imx93-got`, `ethosu-trace-log`, or unified diffs as files,
      folders or globs. One a line."
    required: false
  ref:
    description: "ExecuTorch's tag, branch or full commit. Default: `v1.4.1`."
    required: false
  source:
    description: A local ExecuTorch checkout to build as it is, or the URL of a fork to fetch `ref` from.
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
  executorch-patches:
    description: Unified diffs for ExecuTorch, in order, as files, folders or globs. One a line.
    required: false
  python:
    description: "The Python that pinned environments are made from. Default: `python3` on PATH."
    required: false
  pip-index:
    description: A Python package index to use in place of pip's own.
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
outputs:
  elf:
    description: The firmware.
  bin:
    description: The same as raw bytes.
  hex:
    description: The same as Intel HEX.
  map:
    description: The linker map.
  output-dir:
    description: The folder that holds them, with `build.json` and `models/`.
  build-id:
    description: The id that the firmware prints when it starts. Empty for a `project`.
runs:
  using: node24
  main: ../dist/build-firmware.js
