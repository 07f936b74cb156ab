"""Holds a labgrid place for one run, and wires the run to its resources."""
