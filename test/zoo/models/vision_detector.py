"""Boxes and scores for each cell, in a dict."""

from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.SiLU())
        self.head = nn.Conv2d(8, 6, 1)

    def forward(self, x):
        cells = self.head(self.body(x)).permute(0, 2, 3, 1).reshape(1, -1, 6)
        return {"boxes": cells[..., :4], "scores": cells[..., 4:].sigmoid()}


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 3, 8, 8))
