"""Which kernels can read which dim orders. check-firmware goes by the same file."""

import json
from pathlib import Path

RULES = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))["rules"]


def kernels_that(*rules: str) -> set[str]:
    """Such as "aten::add"."""
    return {
        f"{space}::{name}"
        for rule in rules
        for space, names in RULES[rule]["kernels"].items()
        for name in names.split()
    }
