# An always-on keyword spotter. On the i.MX 93 it hears a microphone through PDM and eDMA, and runs on the NPU.
version: 1
script: keywords.py
app: .
min-accuracy: 90%
# The clip says "yeah", "eye" and "no".
boards:
  imx93:
    stimuli:
      PDM: clip.wav
    messages:
      - expect /^yeah$/
      - expect /^no$/
    budgets:
      ITCM: 50%
      DTCM: 50%
  qemu:
    backend: cortex-m
    messages:
      - send-file clip.wav
      - expect /^yeah$/
      - expect /^no$/
