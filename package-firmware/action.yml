# Generated from actions/steps/ by "npm run generate".
name: et-cm33 package-firmware
description: Make a reproducible release bundle, with a manifest, checksums, licence notices and an SBOM.
inputs:
  config:
    description: "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one."
    required: false
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: false
  output-dir:
    description: "Where results are written. Default: `build/<board>`."
    required: false
  elf:
    description: "An ELF that something else built. Default: what `build-firmware` left in `output-dir`."
    required: false
  map:
    description: "Its linker map. Default: the one beside the ELF."
    required: false
  model:
    description: The model, as a `.pte` or a `model_pte.h`. With several, one firmware serves them all. One a line.
    required: false
  name:
    description: "The firmware's name. Default: the ELF's."
    required: false
  version:
    description: "The firmware's version. Default: the run's tag, or the commit."
    required: false
  report-name:
    description: "Tells several builds for one board apart, in comments, baselines and artifact names. Default:
      the job's matrix values."
    required: false
    default: ${{ toJSON(matrix) }}
  executorch-dir:
    description: The output of `build-executorch`, to ship its libraries and headers too.
    required: false
  include:
    description: More files or folders for the bundle, such as your own licence. One a line.
    required: false
  previous:
    description: The last release's bundle, for the notes to show what changed.
    required: false
  bundle-dir:
    description: "Where the bundle and its notes are written. Default: `<output-dir>/bundle`."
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
outputs:
  bundle:
    description: The bundle, a `.zip`.
  sha256:
    description: The bundle's SHA-256.
  notes:
    description: A Markdown file with the memory table, for release notes.
runs:
  using: node24
  main: ../dist/package-firmware.js
