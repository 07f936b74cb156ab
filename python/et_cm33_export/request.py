"""What the exporter is asked to do, and how it says no."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path


class Refusal(Exception):
    """The input cannot be used. The message names the cause and the fix."""


@dataclass(frozen=True)
class Request:
    script: str
    working_folder: str
    output: str
    backend: str
    channels_last: bool
    quantized_io: bool
    packed_weights: bool = False
    calibration: str | None = None
    test_set: str | None = None
    target: str | None = None
    system_config: str | None = None
    memory_mode: str | None = None
    vela_flags: list[str] = field(default_factory=list)
    # By layer. The empty name is the whole model.
    precision: dict[str, str] = field(default_factory=dict)
    # The user's budgets, in percent and in points.
    max_error: float | None = None
    min_accuracy: float | None = None
    max_accuracy_drop: float | None = None
    # Folders of packages that are installed apart from the environment.
    package_folders: list[str] = field(default_factory=list)


def read_request(file: Path) -> Request:
    fields = json.loads(file.read_text(encoding="utf-8"))
    return Request(**{re.sub("([A-Z])", r"_\1", name).lower(): value for name, value in fields.items()})
