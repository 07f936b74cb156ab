"""Little work and 1,000,000 outputs, so that a run's time is that of reading them."""

import torch
from torch import nn


class Outer(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.reshape(-1, 1) * x


torch.manual_seed(0)
model = Outer()
example_inputs = (torch.randn(1000),)
