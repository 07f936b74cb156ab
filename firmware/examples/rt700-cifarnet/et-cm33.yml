# ExecuTorch's own CifarNet example for the MIMXRT700-EVK, from export to executorch_cifarnet.elf.
version: 1
board: rt700
# No release up to v1.4.1 has the example. This is a commit of the pull request that added it.
ref: a28e56bf2922f25c843a8814cba6dcd32a634b4f
script: executorch:cifarnet
project: executorch:examples/nxp/mcuxpresso/imxrt700/executorch_cifarnet
preset: flash_release
expect-profile: cifarnet
budgets:
  MODEL: 1MiB
