"""What an accelerometer on a belt might measure, so that the example needs no data set.

Run this file to write recording.csv again.
"""

import math
from pathlib import Path

import torch
from torch import Tensor

RATE = 104
# Steps a second, and the bounce in g.
GAITS = {"still": (0.3, 0.01), "walking": (1.8, 0.3), "running": (2.8, 0.9)}


def between(low: float, high: float) -> float:
    return low + (high - low) * torch.rand(()).item()


def move(activity: str, length: int) -> Tensor:
    """A row of x, y and z in g for each sample."""
    pace, bounce = (value * between(0.8, 1.2) for value in GAITS[activity])
    phase = 2 * math.pi * (pace * torch.arange(length) / RATE + between(0, 2))
    axes = [0.5 * phase.cos(), 0.3 * (phase / 2).sin(), phase.sin() + 0.3 * (2 * phase).sin()]
    gravity = torch.tensor([between(-0.2, 0.2), between(-0.2, 0.2), 1])
    return gravity + bounce * torch.stack(axes, 1) + 0.02 * torch.randn(length, 3)


if __name__ == "__main__":
    torch.manual_seed(1)
    rows = torch.cat([move(activity, 2 * RATE) for activity in ("still", "running", "walking")])
    lines = [",".join(f"{value:.2f}" for value in row) for row in rows.tolist()]
    Path(__file__).with_name("recording.csv").write_text("\n".join(["x,y,z", *lines, ""]))
