"""MLPerf Tiny's keyword spotter, a DS-CNN."""

from samples import samples_for
from torch import nn


def unit(*args, **options):
    return nn.Sequential(nn.Conv2d(*args, **options), nn.BatchNorm2d(64), nn.ReLU())


model = nn.Sequential(
    unit(1, 64, (10, 4), stride=2, padding=(5, 1)),
    nn.Dropout(0.2),
    *(nn.Sequential(unit(64, 64, 3, padding=1, groups=64), unit(64, 64, 1)) for _ in range(4)),
    nn.Dropout(0.4),
    nn.AvgPool2d((25, 5)),
    nn.Flatten(),
    nn.Linear(64, 12),
    nn.Softmax(dim=1),
)
example_inputs, calibration_inputs = samples_for(model, (1, 1, 49, 10))
