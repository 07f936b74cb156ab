# Generated from actions/steps/ by "npm run generate".
name: et-cm33 apply-patches
description: Apply patches to the SDK, all or none. With none named, it applies the board's built-in ones.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  sdk:
    description: "An SDK already on the machine: `mcuxsdk/`, the folder that holds it, or for a `project` NXP's
      packaged SDK. Steps after `setup-sdk` find theirs through `SdkRootDirPath`."
    required: false
  patches:
    description: "Patches for the SDK, in order: `imx93-got`, `ethosu-trace-log`, or unified diffs as files,
      folders or globs. One a line."
    required: false
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: false
  target:
    description: A folder to patch in place of the SDK, such as an ExecuTorch checkout.
    required: false
  dry-run:
    description: "Say what would change, and change nothing. Default: `false`."
    required: false
  revert:
    description: "Take the patches out again. Default: `false`."
    required: false
outputs:
  changed:
    description: "`true` when a file changed, or would have in a dry run."
  files:
    description: Those files, one a line, relative to `mcuxsdk/` or the target.
runs:
  using: node24
  main: ../dist/apply-patches.js
