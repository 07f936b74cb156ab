# The keyword model on a board that et-cm33 does not know: QEMU's Musca-A, whose core has no FPU.
version: 1
script: ../keyword-spotting/keywords.py
boards:
  ./boards/musca-a:
    budgets:
      FLASH: 256KiB
      SRAM: 90%
