"""A network shaped like a keyword spotter: 49 frames of 10 MFCCs in, 12 scores out.

Its weights are random. It shows what such a model costs, and recognises nothing.
"""

import torch
from torch import nn

CHANNELS = 64
FEATURES = (1, 1, 49, 10)


def separable_convolution() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1, groups=CHANNELS),
        nn.ReLU(),
        nn.Conv2d(CHANNELS, CHANNELS, 1),
        nn.ReLU(),
    )


torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(1, CHANNELS, (10, 4), stride=2, padding=(5, 1)),
    nn.ReLU(),
    *(separable_convolution() for _ in range(4)),
    nn.AvgPool2d((25, 5), stride=1),
    nn.Flatten(),
    nn.Linear(CHANNELS, 12),
).eval()
# PyTorch's default weights shrink the signal at each layer, until every input gives the same scores.
for layer in model.modules():
    if isinstance(layer, nn.Conv2d):
        nn.init.kaiming_normal_(layer.weight)

example_inputs = (torch.randn(FEATURES),)
calibration_inputs = [(torch.randn(FEATURES),) for _ in range(16)]
