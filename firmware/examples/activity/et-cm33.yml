# An activity classifier on FreeRTOS, which reads an accelerometer over LPI2C on a timer.
version: 1
board: imx93
script: activity.py
app: .
min-accuracy: 95%
max-stack-use: 75%
stimuli:
  LPI2C1:
    0x6A:
      registers: { 0x0F: 0x6C }
      samples: recording.csv
      rate: 104Hz
      scale: 8197
      enable: { 0x10: 0xF0 }
      data: 0x79
      fifo: 32
      count: 0x3A
messages:
  - expect /^still$/
  - expect /^running$/
  - expect /^walking$/
