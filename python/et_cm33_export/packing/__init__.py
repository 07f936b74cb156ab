"""Weights in the order that our own int8 kernels read. Only calls.py and nodes.py know the graph."""
