# Generated from actions/steps/ by "npm run generate".
name: et-cm33 check-memory
description: Check memory budgets and growth from a linker map, and show what each byte went to.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  map:
    description: The map that GNU ld or LLVM lld wrote with `-Wl,-Map=FILE`. That of a failed link works too.
    required: true
  elf:
    description: The ELF of the same link. It settles what a map cannot, and names static symbols.
    required: false
  budget:
    description: "Limits for a bank or a region, such as `ITCM=120KiB`, `m_data=90%`, `DTCM.min-free=4KiB` or
      `ITCM.max-growth=2KiB`, or for a figure: `accuracy`, `accuracy-loss`, `error`, `instructions`, `cycles`,
      `npu-cycles`, `inference-time`, `model-bytes`, `npu-scratch`, `planned-buffers`, `stack`, `stack-bound`,
      `pools`. A rule that starts with `warn-` only warns. One a line."
    required: false
  min-accuracy:
    description: Fail when less of the test set is classified rightly, such as `90%`.
    required: false
  max-accuracy-drop:
    description: Fail when accuracy is further than this below the float model's or the base branch's, such as
      `1%` for one point.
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
  region:
    description: Memory regions, as `FLASH=0x08000000+64K`, for a map that lists none. One with the name of a
      listed region replaces it. One a line.
    required: false
  bank:
    description: Named groups of regions besides the board's, as `RAM=SRAM1+SRAM2`. One a line.
    required: false
  linker-script:
    description: The link's script. It gives the regions of a map that lists none, as lld's, and shows whether a
      link failed where the map cannot.
    required: false
  baseline:
    description: "What to compare with, in place of a pull request's base: an earlier memory.json or linker map,
      or for the pipeline a git revision to build, such as `main`, or `main...` for where this branch left it.
      `none` sets aside that of et-cm33.yml."
    required: false
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: false
  output-dir:
    description: "Where results are written. Default: `build/<board>`."
    required: false
  model:
    description: The model, as a `.pte` or a `model_pte.h`. With several, one firmware serves them all. One a line.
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
    description: "`pass`, `fail` or `error`."
  report:
    description: The path of memory.json, which can serve as a later `baseline`.
  page:
    description: The path of memory.html.
  used:
    description: 'Bytes used in each bank and region, as JSON: `{"ITCM":51200}`.'
  free:
    description: Bytes free, in the same form. Negative for an overflow.
  growth:
    description: Bytes grown since the baseline, in the same form. `{}` without one.
runs:
  using: node24
  main: ../dist/check-memory.js
