"""Scores and the best of them, in a named tuple."""

from typing import NamedTuple

import torch
from samples import samples_for
from torch import nn


class Result(NamedTuple):
    scores: torch.Tensor
    best: torch.Tensor
    above_half: torch.Tensor


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.scores = nn.Linear(10, 6)

    def forward(self, x):
        scores = self.scores(x)
        return Result(scores, scores.topk(2).values, torch.where(scores > 0.5, scores, 0.5))


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 10))
