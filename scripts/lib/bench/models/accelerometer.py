"""Two 1-D convolutions over 128 readings of three axes."""

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv1d(3, 16, 5),
    nn.BatchNorm1d(16),
    nn.ReLU(),
    nn.MaxPool1d(2),
    nn.Conv1d(16, 32, 5),
    nn.ReLU(),
    nn.AdaptiveAvgPool1d(1),
    nn.Flatten(),
    nn.Linear(32, 6),
)
example_inputs = (torch.randn(1, 3, 128),)
calibration_inputs = torch.randn(16, 3, 128)
