"""Gives more precision to the few tensors that need it."""
