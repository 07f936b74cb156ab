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
      `ITCM.max-growth=2KiB`, or for a figure: `accuracy`, `instructions`, `npu-cycles`, `model-bytes`,
      `npu-scratch`, `planned-buffers` or `stack`. A rule that starts with `warn-` only warns. One a line."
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
    description: An earlier memory.json or linker map to compare with.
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
    description: "The pull-request label that accepts growth past `max-growth`. It lifts no other limit. Default:
      `accept-growth`."
    required: false
  report-name:
    description: "Tells several builds for one board apart, in comments, baselines and artifact names. Default:
      the job's matrix values."
    required: false
    default: ${{ toJSON(matrix) }}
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
