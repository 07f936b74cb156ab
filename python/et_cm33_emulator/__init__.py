"""A virtual i.MX 93: its Cortex-M33, its NPU, and as much of Linux as that core can see."""
