# A trained classifier, whose accuracy is measured on the firmware: on the i.MX 93's NPU, and with CMSIS-NN.
version: 1
script: digits.py
exporter-packages: [scikit-learn==1.7.2]
min-accuracy: 95%
max-accuracy-drop: 1%
boards:
  imx93:
    budgets:
      npu-cycles: { max-growth: 10% }
      model-bytes: { max-growth: 10% }
  qemu:
    backend: cortex-m
    budgets:
      instructions: { max-growth: 10% }
      model-bytes: { max-growth: 10% }
