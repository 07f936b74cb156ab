# Generated from actions/steps/ by "npm run generate".
name: et-cm33 setup-toolchain
description: Install the Arm GNU Toolchain, verified and cached.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  version:
    description: "An Arm GNU Toolchain release such as `14.2.rel1`, or `system` for the machine's own. Default:
      the board's release, or `14.2.rel1`."
    required: false
  url:
    description: The URL or path of a toolchain archive, for an unlisted release. Needs its SHA-256.
    required: false
  sha256:
    description: The SHA-256 of the toolchain archive.
    required: false
  mirror:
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
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: false
outputs:
  path:
    description: The toolchain's root folder, also exported as `ARMGCC_DIR`.
  version:
    description: The release, such as `14.2.rel1`; or `system` or `custom`.
  gcc-version:
    description: The compiler's version, such as `14.2.1`.
  cache-hit:
    description: "`true` when a cache supplied the toolchain."
runs:
  using: node24
  main: ../dist/setup-toolchain.js
