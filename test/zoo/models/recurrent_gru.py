"""A GRU over a short window, from a state of zeros."""

from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(5, 8, batch_first=True)
        self.out = nn.Linear(8, 3)

    def forward(self, x):
        y, _ = self.gru(x)
        return self.out(y[:, -1])


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 3, 5))
