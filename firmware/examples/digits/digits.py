"""Recognises handwritten digits of 8x8 pixels. It trains in a few seconds, each time that it is exported.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak
(UCI Machine Learning Repository, CC BY 4.0).
"""

from collections import OrderedDict

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

TRAINING_SAMPLES = 1297

torch.manual_seed(0)
digits = load_digits()
order = torch.randperm(len(digits.target))
# Pixels run from 0 to 16.
images = torch.tensor(digits.images, dtype=torch.float32)[order].unsqueeze(1) / 16
labels = torch.tensor(digits.target)[order]
training_images, training_labels = images[:TRAINING_SAMPLES], labels[:TRAINING_SAMPLES]

model = nn.Sequential(
    OrderedDict(
        edges=nn.Conv2d(1, 16, 3, padding=1),
        relu1=nn.ReLU(),
        shapes=nn.Conv2d(16, 16, 3, padding=1),
        relu2=nn.ReLU(),
        pool=nn.MaxPool2d(2, stride=2),
        flatten=nn.Flatten(),
        classifier=nn.Linear(16 * 4 * 4, 10),
    )
)

optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for _ in range(12):
    for batch in torch.randperm(TRAINING_SAMPLES).split(64):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(training_images[batch]), training_labels[batch]).backward()
        optimizer.step()

example_inputs = (images[:1],)
calibration_inputs = training_images[:200]
# The 500 digits that the model never saw. The firmware classifies each of them.
test_set = DataLoader(TensorDataset(images[TRAINING_SAMPLES:], labels[TRAINING_SAMPLES:]), batch_size=100)
