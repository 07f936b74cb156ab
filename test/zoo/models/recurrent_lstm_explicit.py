"""An LSTM whose caller keeps the state."""

from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(5, 6, batch_first=True)

    def forward(self, x, hidden, cell):
        return self.lstm(x, (hidden, cell))


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 2, 5), (1, 1, 6), (1, 1, 6))
