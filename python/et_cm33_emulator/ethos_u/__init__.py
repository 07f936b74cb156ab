"""A model of Arm's Ethos-U65 NPU with 256 MACs, exact in its results and with no notion of time."""

from .device import EthosU65
from .errors import BusError, Unsupported
from .memory import Memory

__all__ = ["BusError", "EthosU65", "Memory", "Unsupported"]
