"""The smallest model: 1 + 1. add.pte is its export, so that building it needs no PyTorch."""

import torch


class Add(torch.nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return a + b


model = Add()
example_inputs = (torch.ones(1), torch.ones(1))
