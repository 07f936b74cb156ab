# Real ExecuTorch on an emulated Cortex-M33. To export add.py again and run that:
#   et-cm33 pipeline --script add.py
version: 1
board: qemu
model: add.pte
budgets:
  ITCM: 40KiB
  DTCM: 16KiB
