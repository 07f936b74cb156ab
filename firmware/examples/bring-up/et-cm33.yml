# A self-test that needs no download. For a real board, add --board imx93 or --board rt700.
version: 1
board: qemu
toolchain: system
app: .
boards:
  qemu:
    budgets:
      ITCM: 64KiB
      DTCM: 32KiB
  imx93:
    budgets:
      ITCM: 64KiB
      DTCM: 32KiB
  rt700:
    budgets:
      FLASH: 128KiB
