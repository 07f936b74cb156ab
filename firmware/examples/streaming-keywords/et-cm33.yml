# An always-on keyword spotter: the same C on the i.MX 93's NPU with RPMsg, and on CMSIS-NN under QEMU.
version: 1
script: keywords.py
app: .
# The clip says "yeah", "eye" and "no".
messages:
  - send-file clip.pcm
  - expect /^yeah$/
  - expect /^no$/
boards:
  qemu:
    backend: cortex-m
  imx93:
    budgets:
      ITCM: 50%
      DTCM: 50%
