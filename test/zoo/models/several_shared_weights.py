"""One network on two inputs, and their distance."""

from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 4))

    def forward(self, left, right):
        return (self.embed(left) - self.embed(right)).abs()


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 8), (1, 8))
