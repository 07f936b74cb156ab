# Generated from actions/steps/ by "npm run generate".
name: et-cm33 run-firmware
description: Load firmware on an emulator or a board, capture its output and give a verdict.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  elf:
    description: "The firmware. Default: what `build-firmware` left in the output folder."
    required: false
  bundle:
    description: A release bundle to verify and run, in place of `elf`.
    required: false
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: false
  model:
    description: The model, as a `.pte` or a `model_pte.h`. With several, one firmware serves them all. One a line.
    required: false
  layout:
    description: "For firmware that et-cm33 did not build: where it has its `model`, `scratch` and `planned`
      areas, as `PART=ADDRESS+SIZE`. Default: the board's. One a line."
    required: false
  timeout:
    description: "How long the firmware has to reach a verdict, or to answer a batch of samples. Default: 60 seconds."
    required: false
  input:
    description: "The model's inputs in order, each a `.npy`, `.json`, `.txt` or raw file, or numbers. Default:
      the exported reference inputs, or ones. One a line."
    required: false
  expected-output:
    description: "The outputs to expect in order, given like `input`. Default: the exported reference outputs. One
      a line."
    required: false
  tolerance:
    description: "How far an output may be from the expected value. Default: the exported reference's, or 0.00001
      for float32 and 0 for integers."
    required: false
  relative-tolerance:
    description: "A share of the expected value that is added to `tolerance`. Default: 0 when `tolerance` is
      given; else the exported reference's, or 0.0001 for float32."
    required: false
  test-set:
    description: "An `.npz` file of samples for the firmware to run: `inputs`, and optionally `labels`. Default:
      the script's `test_set`."
    required: false
  min-accuracy:
    description: Fail when less of the test set is classified rightly, such as `90%`.
    required: false
  max-accuracy-drop:
    description: Fail when accuracy is further than this below the float model's or the base branch's, such as
      `1%` for one point.
    required: false
  expect:
    description: What the console must show. Plain text, or a `/regular expression/`. One a line.
    required: false
  reject:
    description: What the console must not show. Plain text, or a `/regular expression/`. One a line.
    required: false
  expect-profile:
    description: Ready `expect` and `reject` patterns for published firmware. One of `tutorial`, `cifarnet`.
    required: false
  messages:
    description: "A conversation with the firmware, in order: `send TEXT`, `send-file PATH`, `fill PATH` for the
      layout's `frames`, and `expect PATTERN` for a reply. `send-hex` and `expect-hex` take bytes, such as `2A
      00`. One a line."
    required: false
  stimuli:
    description: "The world outside the emulated i.MX 93, as YAML such as `PDM: speech.wav`, or a `.yml` file of
      it: recordings, I2C and SPI devices, pins and typed text. `none` drops those of et-cm33.yml. See
      docs/guide/stimuli.md. One a line."
    required: false
  retries:
    description: "How often to try again after an `error`. Default: 1 with `power-cycle` or a place's power, or else 0."
    required: false
  budget:
    description: "Limits for a bank or a region, such as `ITCM=120KiB`, `m_data=90%`, `DTCM.min-free=4KiB` or
      `ITCM.max-growth=2KiB`, or for a figure: `accuracy`, `accuracy-loss`, `error`, `instructions`, `cycles`,
      `npu-cycles`, `inference-time`, `model-bytes`, `npu-scratch`, `planned-buffers`, `stack`, `stack-bound`,
      `pools`. A rule that starts with `warn-` only warns. One a line."
    required: false
  max-inference-time:
    description: Short for the budget `inference-time`, such as `20ms`.
    required: false
  max-stack-use:
    description: "Short for the budget `stack`: a size, or a percentage."
    required: false
  max-pool-use:
    description: "Short for the budget `pools`: a size, or a percentage."
    required: false
  via:
    description: "How the firmware is loaded. Default: the board's first way. One of `qemu`, `emulator`, `renode`,
      `remoteproc`, `jlink`, `linkserver`, `pyocd`."
    required: false
  board-host:
    description: The board's Linux, as `user@host:port` for SSH, or `local` when the job runs on the board.
    required: false
  ssh-jump:
    description: A jump host on the way to the board, as `user@host:port`.
    required: false
  ssh-known-hosts:
    description: "The host keys of the board and the jump host: `known_hosts` lines, or a file of them. Default:
      the CI machine's own. One a line."
    required: false
  board-sudo:
    description: Use `sudo` on the board, for a user who is not root.
    required: false
  model-preloaded:
    description: "U-Boot has put the model in DDR: verify it, and do not write it."
    required: false
  probe:
    description: The debug probe's serial number. Needed when several are plugged in.
    required: false
  probe-tool:
    description: The path of `JLinkExe`, `LinkServer` or `pyocd`, when it is not on PATH.
    required: false
  serial-port:
    description: The firmware's UART, such as `/dev/serial/by-id/...`. Without it the verdict is `flashed`.
    required: false
  baud:
    description: "The UART's speed. Default: 115200."
    required: false
  flash-timeout:
    description: "How long the probe may take to flash. Default: 5 minutes."
    required: false
  power-cycle:
    description: A shell command that power-cycles the board before a retry.
    required: false
  labgrid-place:
    description: "A labgrid place to run on: its name, or tags such as `board=imx93 rack=2` for any free one. Its
      resources give the wiring."
    required: false
  labgrid-coordinator:
    description: "labgrid's coordinator, as `host:port`. Default: `LG_COORDINATOR`."
    required: false
  rig:
    description: "The board to use, by its name in the inventory. Default: any free one of the right kind."
    required: false
  inventory:
    description: "The file that lists this machine's boards. Default: `~/.config/et-cm33/inventory.yml`, or
      `/etc/et-cm33/inventory.yml`."
    required: false
  ssh-key:
    description: "The private key for the board and the jump host. Default: the CI machine's own."
    required: false
  lock-timeout:
    description: "How long to wait for a board that another job holds. Default: 10 minutes."
    required: false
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
  conda-mirror:
    description: A URL or folder that holds the conda-forge channel, for Renode, and for a Python when none fits.
    required: false
  renode:
    description: "A Renode that is installed already. Default: the pinned one, from conda-forge."
    required: false
  waive:
    description: Findings of check-firmware to report without failing, by id. One a line.
    required: false
  output-dir:
    description: "Where results are written. Default: `build/<board>`."
    required: false
  accept-growth-label:
    description: "The pull-request label that accepts growth in size and time past `max-growth`. It lifts no other
      limit. Default: `accept-growth`."
    required: false
  accept-accuracy-loss-label:
    description: "The pull-request label that accepts a loss of accuracy against the base. It lifts no other
      limit. Default: `accept-accuracy-loss`."
    required: false
  report-name:
    description: "Tells several builds for one board apart, in comments, baselines and artifact names. Default:
      the job's matrix values."
    required: false
    default: ${{ toJSON(matrix) }}
  comment:
    description: "Keep a comment with the results on the pull request. `false` also silences report.yml. Default: `true`."
    required: false
  github-token:
    description: The job's token, for GitHub's API and for fetches from GitHub, which throttles anonymous ones.
    required: false
    default: ${{ github.token }}
outputs:
  verdict:
    description: "`pass`, `flashed` (loaded, with nothing to judge by), `fail` (the firmware's fault) or `error`
      (the rig's)."
  outputs-checked:
    description: "`true` when every model's outputs were compared with expected ones."
  emulated:
    description: "`true` when an emulator ran the firmware, and no board."
  log:
    description: "The path of the log: the console, and what the tools and the kernel said."
  junit:
    description: The path of the JUnit XML file.
  report:
    description: The path of the JSON report.
runs:
  using: node24
  main: ../dist/run-firmware.js
