"""A Cortex-M33. Unicorn executes its instructions, and the rest is modelled here."""
