"""MLPerf Tiny's visual wake words, a MobileNetV1 at a quarter of its width."""

from samples import samples_for
from torch import nn


def unit(inputs, outputs, *args, **options):
    return nn.Sequential(nn.Conv2d(inputs, outputs, *args, **options), nn.BatchNorm2d(outputs), nn.ReLU())


widths = [8, 16, 32, 32, 64, 64, 128, 128, 128, 128, 128, 128, 256, 256]
strides = [1, 2, 1, 2, 1, 2, 1, 1, 1, 1, 1, 2, 1]
model = nn.Sequential(unit(3, 8, 3, 2, 1))
for inputs, outputs, stride in zip(widths, widths[1:], strides, strict=False):
    model.extend([unit(inputs, inputs, 3, stride, 1, groups=inputs), unit(inputs, outputs, 1)])
model.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 2), nn.Softmax(dim=1)])
# Left at zero, half of each layer's outputs are cut, and 27 random layers amplify every rounding.
for layer in model.modules():
    if isinstance(layer, nn.BatchNorm2d):
        nn.init.constant_(layer.bias, 1.5)
example_inputs, calibration_inputs = samples_for(model, (1, 3, 96, 96))
