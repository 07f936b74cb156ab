# One PyTorch model in int8: on the CPU with CMSIS-NN under QEMU, and on the i.MX 93's Ethos-U65.
version: 1
script: keywords.py
boards:
  qemu:
    backend: cortex-m
    budgets:
      ITCM: 90%
      DTCM: 90%
  imx93:
    budgets:
      ITCM: 32000
      DTCM: 12000
