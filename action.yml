# Generated from actions/steps/ by "npm run generate".
name: et-cm33
description: Build ExecuTorch firmware for a Cortex-M33, enforce its memory budgets, run it and report.
branding:
  icon: cpu
  color: blue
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
  script:
    description: "The models to export: each a Python file that defines `model` and `example_inputs`, a `.pt2`, or
      `executorch:cifarnet`. In `et-cm33.yml`, an item can be a `file` with its own `calibration`, `test-set`
      and `budgets`. One a line."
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
  waive:
    description: Findings of check-firmware to report without failing, by id. One a line.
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
  run:
    description: "Run the firmware, on an emulator or on a board that is attached. Default: `true`."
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
  renode:
    description: "A Renode that is installed already. Default: the pinned one, from conda-forge."
    required: false
  require-outputs:
    description: "Fail unless the firmware ran and every model's outputs were compared. Default: `false`."
    required: false
  checkout-token:
    description: The token that checked out private submodules, to fetch them for the base too.
    required: false
  version:
    description: "`sdk-version` when it is a tag such as `v25.09.00`, and `toolchain` otherwise."
    required: false
  url:
    description: The same as `toolchain-url`.
    required: false
  sha256:
    description: The same as `toolchain-sha256`.
    required: false
  install-packages:
    description: "On GitHub-hosted Ubuntu, install missing system packages such as QEMU. Default: `true`."
    required: false
  retention-days:
    description: "The days that the artifact is kept. Default: the repository's setting."
    required: false
outputs:
  verdict:
    description: "`pass`, `flashed`, `fail` or `error`."
    value: ${{ steps.pipeline.outputs.verdict }}
  board:
    description: The board's id, or the folder of your own.
    value: ${{ steps.pipeline.outputs.board }}
  ran-on:
    description: Where the firmware ran, such as `imx93` or `imx93-emulated`. Empty when nothing ran.
    value: ${{ steps.pipeline.outputs.ran-on }}
  output-dir:
    description: The folder with the firmware and the reports.
    value: ${{ steps.pipeline.outputs.output-dir }}
  elf:
    description: The firmware.
    value: ${{ steps.pipeline.outputs.elf }}
  map:
    description: The linker map.
    value: ${{ steps.pipeline.outputs.map }}
  executorch-dir:
    description: The ExecuTorch package that was linked, if any.
    value: ${{ steps.pipeline.outputs.executorch-dir }}
  artifact-name:
    description: The artifact that holds the results.
    value: ${{ steps.upload.outputs.artifact-name }}
runs:
  using: composite
  steps:
    - name: System packages
      uses: $/internal/system-packages
      with:
        config: ${{ inputs.config }}
        install-packages: ${{ inputs.install-packages }}
        board: ${{ inputs.board }}
        toolchain: ${{ inputs.toolchain }}
        toolchain-url: ${{ inputs.toolchain-url }}
        python: ${{ inputs.python }}
        project: ${{ inputs.project }}
        via: ${{ inputs.via }}
        model: ${{ inputs.model }}
        backend: ${{ inputs.backend }}
    - name: Pipeline
      id: pipeline
      uses: $/pipeline
      with:
        config: ${{ inputs.config }}
        board: ${{ inputs.board }}
        model: ${{ inputs.model }}
        output-dir: ${{ inputs.output-dir }}
        toolchain: ${{ inputs.toolchain }}
        toolchain-url: ${{ inputs.toolchain-url }}
        toolchain-sha256: ${{ inputs.toolchain-sha256 }}
        toolchain-mirror: ${{ inputs.toolchain-mirror }}
        multilib: ${{ inputs.multilib }}
        cache: ${{ inputs.cache }}
        fresh: ${{ inputs.fresh }}
        sdk: ${{ inputs.sdk }}
        sdk-version: ${{ inputs.sdk-version }}
        sdk-manifest: ${{ inputs.sdk-manifest }}
        sdk-scope: ${{ inputs.sdk-scope }}
        sdk-projects: ${{ inputs.sdk-projects }}
        sdk-paths: ${{ inputs.sdk-paths }}
        git-mirror: ${{ inputs.git-mirror }}
        git-token: ${{ inputs.git-token }}
        github-token: ${{ inputs.github-token }}
        patches: ${{ inputs.patches }}
        calibration: ${{ inputs.calibration }}
        hub-token: ${{ inputs.hub-token }}
        backend: ${{ inputs.backend }}
        precision: ${{ inputs.precision }}
        channels-last: ${{ inputs.channels-last }}
        quantized-io: ${{ inputs.quantized-io }}
        packed-weights: ${{ inputs.packed-weights }}
        ethos-u-target: ${{ inputs.ethos-u-target }}
        ethos-u-system-config: ${{ inputs.ethos-u-system-config }}
        ethos-u-memory-mode: ${{ inputs.ethos-u-memory-mode }}
        vela-flags: ${{ inputs.vela-flags }}
        test-set: ${{ inputs.test-set }}
        exporter-version: ${{ inputs.exporter-version }}
        exporter-packages: ${{ inputs.exporter-packages }}
        torch-index: ${{ inputs.torch-index }}
        neutron-index: ${{ inputs.neutron-index }}
        neutron-libraries: ${{ inputs.neutron-libraries }}
        exporter-python: ${{ inputs.exporter-python }}
        conda-mirror: ${{ inputs.conda-mirror }}
        script: ${{ inputs.script }}
        ref: ${{ inputs.ref }}
        source: ${{ inputs.source }}
        operators: ${{ inputs.operators }}
        custom-operators: ${{ inputs.custom-operators }}
        delegates: ${{ inputs.delegates }}
        dtypes: ${{ inputs.dtypes }}
        executorch-log: ${{ inputs.executorch-log }}
        executorch-flags: ${{ inputs.executorch-flags }}
        ethos-u-headers: ${{ inputs.ethos-u-headers }}
        executorch-patches: ${{ inputs.executorch-patches }}
        python: ${{ inputs.python }}
        pip-index: ${{ inputs.pip-index }}
        app: ${{ inputs.app }}
        layout: ${{ inputs.layout }}
        clock: ${{ inputs.clock }}
        silicon: ${{ inputs.silicon }}
        firmware-flags: ${{ inputs.firmware-flags }}
        executorch-package: ${{ inputs.executorch-package }}
        project: ${{ inputs.project }}
        preset: ${{ inputs.preset }}
        cmake-target: ${{ inputs.cmake-target }}
        cmake-variables: ${{ inputs.cmake-variables }}
        ccache: ${{ inputs.ccache }}
        waive: ${{ inputs.waive }}
        budget: ${{ inputs.budget }}
        min-accuracy: ${{ inputs.min-accuracy }}
        max-accuracy-drop: ${{ inputs.max-accuracy-drop }}
        max-inference-time: ${{ inputs.max-inference-time }}
        max-stack-use: ${{ inputs.max-stack-use }}
        max-pool-use: ${{ inputs.max-pool-use }}
        region: ${{ inputs.region }}
        bank: ${{ inputs.bank }}
        linker-script: ${{ inputs.linker-script }}
        baseline: ${{ inputs.baseline }}
        accept-growth-label: ${{ inputs.accept-growth-label }}
        accept-accuracy-loss-label: ${{ inputs.accept-accuracy-loss-label }}
        report-name: ${{ inputs.report-name }}
        comment: ${{ inputs.comment }}
        run: ${{ inputs.run }}
        via: ${{ inputs.via }}
        board-host: ${{ inputs.board-host }}
        ssh-jump: ${{ inputs.ssh-jump }}
        ssh-known-hosts: ${{ inputs.ssh-known-hosts }}
        board-sudo: ${{ inputs.board-sudo }}
        model-preloaded: ${{ inputs.model-preloaded }}
        probe: ${{ inputs.probe }}
        probe-tool: ${{ inputs.probe-tool }}
        serial-port: ${{ inputs.serial-port }}
        baud: ${{ inputs.baud }}
        flash-timeout: ${{ inputs.flash-timeout }}
        power-cycle: ${{ inputs.power-cycle }}
        labgrid-place: ${{ inputs.labgrid-place }}
        labgrid-coordinator: ${{ inputs.labgrid-coordinator }}
        rig: ${{ inputs.rig }}
        inventory: ${{ inputs.inventory }}
        ssh-key: ${{ inputs.ssh-key }}
        lock-timeout: ${{ inputs.lock-timeout }}
        timeout: ${{ inputs.timeout }}
        input: ${{ inputs.input }}
        expected-output: ${{ inputs.expected-output }}
        tolerance: ${{ inputs.tolerance }}
        relative-tolerance: ${{ inputs.relative-tolerance }}
        expect: ${{ inputs.expect }}
        reject: ${{ inputs.reject }}
        expect-profile: ${{ inputs.expect-profile }}
        messages: ${{ inputs.messages }}
        stimuli: ${{ inputs.stimuli }}
        retries: ${{ inputs.retries }}
        renode: ${{ inputs.renode }}
        require-outputs: ${{ inputs.require-outputs }}
        checkout-token: ${{ inputs.checkout-token }}
        version: ${{ inputs.version }}
        url: ${{ inputs.url }}
        sha256: ${{ inputs.sha256 }}
    - name: Upload
      id: upload
      if: ${{ !cancelled() && steps.pipeline.outputs.output-dir != '' }}
      uses: $/internal/upload
      with:
        path: ${{ steps.pipeline.outputs.output-dir }}
        board: ${{ steps.pipeline.outputs.board }}
        report-name: ${{ inputs.report-name }}
        retention-days: ${{ inputs.retention-days }}
    - name: Report
      if: ${{ !cancelled() && inputs.comment != 'false' }}
      uses: $/post-report
      with:
        github-token: ${{ inputs.github-token }}
        status: ${{ steps.pipeline.outcome }}
