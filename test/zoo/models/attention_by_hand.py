"""One head, written out."""

from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(8, 24)

    def forward(self, x):
        q, k, v = self.qkv(x).chunk(3, dim=-1)
        return (q @ k.transpose(-2, -1) / 8**0.5).softmax(dim=-1) @ v


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 5, 8))
