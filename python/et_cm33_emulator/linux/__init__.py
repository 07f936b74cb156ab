"""What Linux, on the chip's other cores, does for the Cortex-M33."""
