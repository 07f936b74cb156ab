"""Stands in for training and for a data set."""

import torch
from torch import nn

SAMPLES = 16


def samples_for(model, *shapes):
    """An example and calibration samples. Batch norm gets their statistics, so that it has work to do."""
    samples = [tuple(torch.randn(shape) for shape in shapes) for _ in range(SAMPLES)]
    norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)]
    if norms:
        model.eval()
        for norm in norms:
            nn.init.uniform_(norm.weight, 0.5, 1.5)
            norm.bias.data += torch.randn_like(norm.bias) / 4
            norm.momentum = None
            norm.train()
        with torch.no_grad():
            model(*(torch.cat(values) for values in zip(*samples, strict=True)))
    return samples[0], samples
