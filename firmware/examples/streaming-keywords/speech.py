"""A toy voice that says "yeah", "no" and other sounds, so that the example needs no data set.

Run this file to write clip.wav again.
"""

import math
import wave
from pathlib import Path

import torch
from torch import Tensor, nn

RATE = 8000
HARMONICS = 36
# The first two formants, in Hz, along each sound.
WORDS = {
    "yeah": [(280, 2300), (550, 1850), (700, 1500)],
    "no": [(300, 1300), (560, 950), (350, 750)],
}
OTHERS = {
    "eye": [(750, 1250), (600, 1700), (330, 2200)],
    "we": [(320, 750), (300, 1700), (280, 2300)],
    "ah": [(730, 1150), (720, 1150), (700, 1200)],
}


def between(low: float, high: float) -> float:
    return low + (high - low) * torch.rand(()).item()


def say(formants: list[tuple[int, int]]) -> Tensor:
    """One utterance, with a random length, pitch, voice and loudness."""
    length = int(between(0.25, 0.4) * RATE)
    progress = torch.linspace(0, 1, length)
    path = torch.tensor(formants).T[None] * between(0.92, 1.08)
    first, second = nn.functional.interpolate(path, length, mode="linear", align_corners=True)[0]
    pitch = between(105, 200) * (1.1 - 0.2 * progress)
    harmonics = torch.arange(1, HARMONICS + 1)[:, None] * pitch
    gains = sum(1 / (1 + ((harmonics - formant) / 90) ** 2) for formant in (first, second))
    phases = 2 * math.pi * harmonics.cumsum(1) / RATE
    sound = (gains * (harmonics < RATE / 2) * phases.sin()).sum(0) * (4 * progress * (1 - progress)).sqrt()
    return sound / sound.abs().max() * between(0.1, 0.7)


def background(length: int) -> Tensor:
    return torch.randn(length) * between(0.001, 0.02)


if __name__ == "__main__":
    torch.manual_seed(1)
    sounds = [WORDS["yeah"], OTHERS["eye"], WORDS["no"]]
    pause = torch.zeros(int(0.4 * RATE))
    clip = torch.cat([pause, *(part for sound in sounds for part in (say(sound), pause))])
    samples = ((clip + background(len(clip))) * 32767).to(torch.int16)
    with wave.open(str(Path(__file__).with_name("clip.wav")), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.numpy().astype("<i2").tobytes())
