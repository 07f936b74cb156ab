"""Samples to measure accuracy with, from a script or an .npz, written with the float model's outputs.

Nothing here judges a test set. actions/model/test-set.ts does, for an export and for a run alike.
"""

import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset

from .graph import Inputs
from .request import Refusal

FILE = "test-set.npz"

Arrays = Mapping[str, Any]


@dataclass
class TestSet:
    samples: list[Inputs]
    labels: torch.Tensor | None

    def write(self, folder: Path, arrays: Arrays, outputs: Sequence[torch.Tensor]) -> dict[str, Any]:
        """`outputs` are the float model's, for each sample from the initial state."""
        kept = {name: arrays[name] for name in arrays if name.startswith("inputs") or name == "labels"}
        floats = {
            f"outputs_{index}": values.float().contiguous().numpy() for index, values in enumerate(outputs)
        }
        plain: dict[str, Any] = {name: np.ascontiguousarray(array) for name, array in kept.items()}
        np.savez(folder / FILE, **plain, **floats)
        return {"file": FILE, "samples": len(self.samples)}


def as_tensor(value: Any) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value.detach()
    array = np.asarray(value)
    return torch.from_numpy(
        array.astype(array.dtype.newbyteorder("="), order="C", copy=not array.flags.writeable)
    )


def describe(tensors: Iterable[torch.Tensor]) -> list[dict[str, Any]]:
    return [{"shape": list(each.shape), "dtype": str(each.dtype).removeprefix("torch.")} for each in tensors]


def from_arrays(arrays: Arrays, example: Inputs) -> TestSet:
    stacks = []
    for index, wanted in enumerate(example):
        stack = as_tensor(arrays[f"inputs_{index}" if "inputs_0" in arrays else "inputs"])
        stacks.append(stack.reshape(len(stack), *wanted.shape))
    labels = as_tensor(arrays["labels"]).reshape(len(stacks[0])).long() if "labels" in arrays else None
    return TestSet(list(zip(*stacks, strict=True)), labels)


def as_stack(value: Any, wanted: torch.Tensor) -> torch.Tensor:
    """One sample or many, with or without the dimensions of size 1. Any other shape stays as it is."""
    tensor, sizes = as_tensor(value), wanted.squeeze().shape
    fits = sizes in (tensor.squeeze().shape, tuple(size for size in tensor.shape[1:] if size != 1))
    return tensor.reshape(-1, *wanted.shape) if fits else tensor


def batches_of(defined: Any) -> Iterable[Any]:
    if isinstance(defined, tuple | torch.Tensor | np.ndarray):
        return [defined]
    if isinstance(defined, Dataset) and not isinstance(defined, IterableDataset):
        defined = DataLoader(defined, batch_size=None)
    if isinstance(defined, DataLoader):
        # The files that other processes read would not count as inputs of the export.
        defined.num_workers = defined.timeout = 0
    batches: Iterable[Any] = defined
    return batches


def gather_arrays(defined: Any, example: Inputs) -> Arrays:
    """From a tuple of inputs and labels, anything that yields such tuples, or a function that gives one."""
    defined = defined() if callable(defined) else defined
    if isinstance(defined, Mapping):
        return {name: as_tensor(value).numpy() for name, value in defined.items()}
    columns: dict[str, list[torch.Tensor]] = {}
    for batch in batches_of(defined):
        values = list(batch) if isinstance(batch, tuple | list) else [batch]
        if values and isinstance(values[0], tuple | list):
            values[:1] = values[0]
        if len(values) - len(example) not in (0, 1):
            raise ValueError(f"a sample has {len(values)} parts, and the model takes {len(example)}")
        for index, (value, wanted) in enumerate(zip(values, example, strict=False)):
            columns.setdefault(f"inputs_{index}", []).append(as_stack(value, wanted))
        # A regression's targets are no classes. Its outputs are still compared with the float model's.
        if len(values) > len(example) and not (target := as_tensor(values[-1])).is_floating_point():
            columns.setdefault("labels", []).append(torch.atleast_1d(target))
    if not columns:
        raise ValueError("it has no samples")
    return {name: torch.cat(pieces).contiguous().numpy() for name, pieces in columns.items()}


def mapped(file: str) -> Arrays:
    """They stay on disk, since a set may be larger than memory."""
    with zipfile.ZipFile(file) as archive, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return {
            name.removesuffix(".npy"): np.load(archive.extract(name, folder), mmap_mode="c")
            for name in archive.namelist()
            if name.startswith(("inputs", "labels."))
        }


def from_script(defined: Any, example: Inputs, folder: Path) -> Arrays:
    """Call it while the script is watched: a test set reads files."""
    try:
        gathered = gather_arrays(defined, example)
    except Exception as error:
        raise Refusal(
            f"The script's `test_set` cannot be used: {error}. Make it the model's inputs and then perhaps "
            "the labels, or batches of them. Give anything else another name."
        ) from error
    np.savez(folder / FILE, **gathered)
    return gathered
