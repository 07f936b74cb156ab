"""Trains a small keyword spotter in seconds, on the toy voice of speech.py.

It does not know human speech: for a product, put recordings in the place of `example`.
"""

import speech
import torch
from torch import Tensor, nn

# As in front_end.c.
FRAMES, WINDOW, HOP = 32, 256, 160
EDGES = [4, 7, 10, 13, 17, 22, 26, 32, 37, 44, 51, 58, 66, 75, 85, 96, 107, 120]
LENGTH = WINDOW + (FRAMES - 1) * HOP


def features(audio: Tensor) -> Tensor:
    power = torch.fft.rfft(audio.unfold(-1, WINDOW, HOP) * torch.hann_window(WINDOW)).abs() ** 2
    bins = torch.arange(WINDOW // 2 + 1)[:, None]
    low, peak, high = torch.tensor(EDGES).unfold(0, 3, 1).T
    bands = torch.minimum((bins - low) / (peak - low), (high - bins) / (high - peak)).clamp(min=0)
    return (power @ bands + 1e-3).log()[:, None] / 4


def example(sound: Tensor, label: int) -> tuple[Tensor, int]:
    """A window that holds the sound. Half of the others' windows hold only a piece of it, or nothing."""
    overhang = len(sound) if label == 0 and torch.rand(()) < 0.5 else 0
    audio = speech.background(3 * LENGTH)
    start = int(speech.between(LENGTH - overhang, 2 * LENGTH - len(sound) + overhang))
    audio[start : start + len(sound)] += sound
    return audio[LENGTH : 2 * LENGTH], label


def examples(voices: int) -> tuple[Tensor, Tensor]:
    others = [(formants, 0) for formants in speech.OTHERS.values()]
    words = [(formants, label) for label, formants in enumerate(speech.WORDS.values(), 1)]
    said = [(speech.say(formants), label) for _ in range(voices) for formants, label in others + words]
    # The start or the end of a word is not yet the word.
    pieces = [(piece, 0) for sound, label in said if label for piece in sound.chunk(3)[::2]]
    audio, labels = zip(*(example(*each) for each in said * 4 + pieces), strict=True)
    return features(torch.stack(audio)), torch.tensor(labels)


torch.manual_seed(0)
inputs, labels = examples(voices=40)
classifier = nn.Sequential(
    nn.Conv2d(1, 16, (6, 4), stride=2),
    nn.ReLU(),
    nn.Conv2d(16, 16, 3, groups=16),
    nn.Conv2d(16, 16, 1),
    nn.ReLU(),
    nn.AvgPool2d((12, 1), stride=1),
    nn.Flatten(),
    nn.Linear(16 * 5, 3),
)
optimizer = torch.optim.Adam(classifier.parameters(), lr=0.01)
with torch.enable_grad():
    for batch in torch.randint(len(inputs), (400, 32)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(classifier(inputs[batch]), labels[batch]).backward()
        optimizer.step()

model = nn.Sequential(classifier, nn.Softmax(1)).eval()
example_inputs = (inputs[:1],)
calibration_inputs = [(sample[None],) for sample in inputs[torch.randperm(len(inputs))[:60]]]
test_set = examples(voices=4)
