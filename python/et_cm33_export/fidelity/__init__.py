"""Holds a quantised graph to the user's float model."""
