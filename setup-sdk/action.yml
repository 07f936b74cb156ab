# Generated from actions/steps/ by "npm run generate".
name: et-cm33 setup-sdk
description: Install the part of the MCUXpresso SDK that a board needs.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: false
  sdk:
    description: "An SDK already on the machine: `mcuxsdk/`, the folder that holds it, or for a `project` NXP's
      packaged SDK. Steps after `setup-sdk` find theirs through `SdkRootDirPath`."
    required: false
  version:
    description: "A tag, branch or commit of the SDK's manifest. Default: `v25.09.00` for `imx93`, `v26.06.00-LTS`
      for `rt700`."
    required: false
  manifest:
    description: "The west manifest repository, for a fork. Default: NXP's `mcuxsdk-manifests`."
    required: false
  scope:
    description: "How much to fetch: what a model's firmware needs, or every project of the board. One of
      `minimal`, `board`. Default: `minimal`."
    required: false
  projects:
    description: More west projects to fetch, by name, such as `freertos-kernel`. One a line.
    required: false
  paths:
    description: More files, folders or globs to fetch, relative to `mcuxsdk/`, from whichever project holds them.
      One a line.
    required: false
  output-dir:
    description: "Where results are written. Default: `build/<board>`."
    required: false
  cache:
    description: "Use the Actions cache. The CI machine's tool cache is used either way. Default: `true`."
    required: false
  fresh:
    description: "Trust no cache: download and build everything again. Default: `false`."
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
  path:
    description: "The folder to put `mcuxsdk/` in. Default: the job's temporary folder, or a hidden one in
      `build/<board>`."
    required: false
  venv:
    description: "Make the Python environment that the SDK's CMake files need. Default: `true`."
    required: false
  python:
    description: "The Python that pinned environments are made from. Default: `python3` on PATH."
    required: false
  pip-index:
    description: A Python package index to use in place of pip's own.
    required: false
outputs:
  mcuxsdk:
    description: The folder `mcuxsdk/` itself. The RT700 guide calls it `SdkRootDirPath`.
  workspace:
    description: The folder that holds `mcuxsdk/`. The i.MX 93 tutorial calls it `SdkRootDirPath`.
  venv:
    description: The Python environment's folder of programs, also exported as `MCUX_VENV_PATH`.
  version:
    description: The SDK's version, such as `v25.09.00`.
  cache-hit:
    description: "`true` when a cache supplied the SDK."
runs:
  using: node24
  main: ../dist/setup-sdk.js
