"""An image and some readings, fused."""

import torch
from samples import samples_for
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.image = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(4), nn.Flatten())
        self.head = nn.Linear(8, 3)

    def forward(self, image, readings):
        return self.head(torch.cat([self.image(image), readings], dim=1))


model = Net()
example_inputs, calibration_inputs = samples_for(model, (1, 1, 6, 6), (1, 4))
