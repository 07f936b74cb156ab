"""Sound at a microphone or a codec. It starts when the firmware first listens, and then waits for nobody."""

from base64 import b64decode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..clock import SECOND, Clock, duration_of, ticks_in
from .absences import Absences
from .losses import sample_losses

#: A row for each channel. Full scale is that of 32 bits.
Samples = NDArray[np.int32]
FULL_SCALE = 2**31


def resample(samples: Samples, rate: int, new_rate: int) -> Samples:
    """Cuts or extends the spectrum, so nothing aliases."""
    if rate == new_rate:
        return samples
    # Whole seconds keep the ratio exact, and the silence keeps the end from ringing into the start.
    seconds = samples.shape[1] // rate + 2
    length = samples.shape[1] * new_rate // rate
    result = np.empty((len(samples), length), np.int32)
    for row, channel in zip(result, samples, strict=True):
        wave = np.fft.irfft(np.fft.rfft(channel, seconds * rate), seconds * new_rate)[:length]
        row[:] = np.clip(np.rint(wave * (new_rate / rate)), -FULL_SCALE, FULL_SCALE - 1)
    return result


class Recording:
    """With no clips it is silence."""

    def __init__(self, name: str, clock: Clock, stimulus: dict[str, Any], absences: Absences) -> None:
        self._name, self._clock, self._absences = name, clock, absences
        self._clips = [
            (np.frombuffer(b64decode(clip["data"]), "<i4").reshape(-1, clip["channels"]).T, clip["rate"])
            for clip in stimulus.get("clips", [])
        ]
        self._delay = round(stimulus.get("delay", 0) * SECOND)
        self._duration = self._delay + sum(duration_of(clip.shape[1], rate) for clip, rate in self._clips)
        self._started: int | None = None
        self._is_over = not self._clips
        self._rate = 0
        self._channels: dict[int, Samples] = {}
        self.losses = sample_losses(name, stimulus.get("allowsLoss", False))
        #: The next sample's number.
        self.position = 0

    @property
    def own_rate(self) -> int | None:
        return int(self._clips[0][1]) if self._clips else None

    def listen(self, rate: int) -> None:
        """The firmware starts to sample, or changes its rate."""
        if self._started is None:
            self._started = self._clock.now
            if self._clips:
                self._clock.after(self._duration, self._finish)
            else:
                self._absences.add(self._name)
        if rate != self._rate:
            self._rate, self._channels = rate, {}
        self.position = ticks_in(self._clock.now - self._started, rate)
        self.losses.forget()

    def _finish(self) -> None:
        self._is_over = True

    def _channel(self, number: int) -> Samples:
        """A file's channels repeat across the inputs, so one channel reaches them all."""
        if number not in self._channels:
            silence = np.zeros(ticks_in(self._delay, self._rate), np.int32)
            parts = [resample(clip[[number % len(clip)]], rate, self._rate)[0] for clip, rate in self._clips]
            self._channels[number] = np.concatenate([silence, *parts])
        return self._channels[number]

    def samples(self, channel: int, count: int) -> list[int]:
        """From `position` on."""
        found: list[int] = self._channel(channel)[self.position : self.position + count].tolist()
        return found + [0] * (count - len(found))

    def lose(self, skipped: int, count: int) -> None:
        """`count` samples found no room, after the `skipped` that follow `position`."""
        first = self.position + skipped
        count = min(count, ticks_in(self._duration, self._rate) - first)
        if count > 0:
            self.losses.add(count, first)

    def pending(self) -> str | None:
        if self._is_over:
            return None
        if self._started is None:
            return f"The firmware never heard the recording: {self._name} was never on with a running clock."
        return f'The recording on {self._name} lasts {self._duration / SECOND:g} s. Raise "timeout".'
