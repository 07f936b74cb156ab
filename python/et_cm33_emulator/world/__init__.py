"""What lies outside the chip, as `stimuli` describes it: see actions/targets/emulator/stimuli/."""
