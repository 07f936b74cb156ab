"""Trains a small activity classifier in seconds, on the toy motion of motion.py.

For a product, put recordings in the place of `examples`.
"""

import motion
import torch
from torch import Tensor, nn

WINDOW = 64


def examples(each: int) -> tuple[Tensor, Tensor]:
    labels = torch.arange(len(motion.GAITS)).repeat_interleave(each)
    return torch.stack([motion.move(list(motion.GAITS)[label], WINDOW)[None] for label in labels]), labels


torch.manual_seed(0)
inputs, labels = examples(each=100)
model = nn.Sequential(
    nn.Conv2d(1, 8, (5, 3), stride=(2, 1)),
    nn.ReLU(),
    nn.Conv2d(8, 16, (5, 1), stride=(2, 1)),
    nn.ReLU(),
    nn.AvgPool2d((13, 1), stride=1),
    nn.Flatten(),
    nn.Linear(16, len(motion.GAITS)),
)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
with torch.enable_grad():
    for batch in torch.randint(len(inputs), (200, 32)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs[batch]), labels[batch]).backward()
        optimizer.step()

model.eval()
example_inputs = (inputs[:1],)
calibration_inputs = [(sample[None],) for sample in inputs[::5]]
test_set = examples(each=20)
