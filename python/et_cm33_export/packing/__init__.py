"""Weights in the order that our own int8 kernels read. Layers, streams and pruning know no graph."""
