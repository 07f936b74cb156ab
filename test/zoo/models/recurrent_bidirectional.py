"""A convolution, and then a plain RNN in both directions."""

from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(2, 4, 4)
        self.rnn = nn.RNN(4, 4, bidirectional=True, batch_first=True)

    def forward(self, x):
        return self.rnn(self.conv(x).transpose(1, 2))[0]


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 2, 5))
