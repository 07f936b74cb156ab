"""What surrounds the Cortex-M33 in an i.MX 93."""
