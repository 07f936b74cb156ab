# Real ExecuTorch on an emulated Cortex-M33. To export the model again:
#   et-cm33 export-model --script add.py
version: 1
board: qemu
model: add.pte
budgets:
  ITCM: 40KiB
  DTCM: 16KiB
